import assert from "node:assert/strict";
import { test } from "node:test";
import { evidenceScale } from "../../assets/web/charts/evidence.js";
import { forManySeeds } from "./support.js";

test("a claim's picture holds all its numbers, each on its true side of the threshold", () => {
  forManySeeds((random) => {
    const [threshold, low, ...seeds] = Array.from({ length: 5 }, () => 10 * random() - 5);
    const high = low + random();
    const pixel = evidenceScale({ threshold, low, high, seeds });
    for (const value of [low, high, ...seeds]) {
      assert.ok(pixel(value) > 0 && pixel(value) < 180);
      assert.equal(pixel(value) > pixel(threshold), value > threshold);
    }
  });
});

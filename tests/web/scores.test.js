import assert from "node:assert/strict";
import { test } from "node:test";
import { at, describe, own } from "../../assets/web/state/scores.js";

const described = (record) => describe(record, 0, ["old", "young"]);

test("one score stands for every checkpoint, and a missing one is null", () => {
  assert.deepEqual([at([1, 0, 3], 1), at([7], 5), at([null], 0)], [0, 7, null]);
  assert.deepEqual([at(undefined, 0), at([], 0)], [null, null]);
});

test("a word such as “constructor” is found only where it was put", () => {
  assert.equal(own({}, "constructor"), undefined);
  assert.equal(own({ constructor: 1 }, "constructor"), 1);
});

test("a score is described with what it has of an interval and a verdict", () => {
  const full = { value: [0.314], low: [0.05], high: [0.5], verdict: [1] };
  assert.equal(described(full), "0.31 (0.050 to 0.50), significantly old");
  assert.equal(described({ value: [-2], verdict: [-1] }), "−2.0, significantly young");
  const zero = { value: [0], low: [0], high: [0], verdict: [0] };
  assert.equal(described(zero), "0.0 (0.0 to 0.0), not significant");
  assert.equal(described({ value: [1], low: [null], high: [null], verdict: [null] }), "1.0");
  assert.equal(described({ ...full, value: [null] }), "not measured");
});

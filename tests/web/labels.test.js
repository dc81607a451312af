import assert from "node:assert/strict";
import { test } from "node:test";
import { Labels } from "../../assets/web/charts/labels.js";
import { forManySeeds } from "./support.js";

const AREA = { width: 400, height: 200 };

const point = (word, x, y, chosen = false) => ({ word, x, y, width: 40, height: 12, chosen });

function overlap([left, top, right, bottom], other) {
  const width = Math.min(right, other[2]) - Math.max(left, other[0]);
  const height = Math.min(bottom, other[3]) - Math.max(top, other[1]);
  return width > 0 && height > 0;
}

test("as words move, labels never overlap, and unchosen ones stay inside and off dots and text", () => {
  forManySeeds((random) => {
    const scattered = () =>
      Array.from({ length: 30 }, (_, n) => point(`w${n}`, 400 * random(), 200 * random(), n < 2));
    const labels = new Labels(scattered(), AREA);
    const text = [150, 0, 250, 40];
    for (let frame = 0; frame < 3; frame++) {
      const points = scattered();
      const visible = labels.visible(points, [text]);
      const shown = points.filter(({ word }) => visible.has(word));
      assert.ok(shown.length > 2);
      for (const [n, each] of shown.entries()) {
        const box = labels.box(each);
        assert.ok(!shown.slice(n + 1).some((other) => overlap(box, labels.box(other))));
        if (each.chosen) continue;
        assert.ok(box[0] >= 0 && box[1] >= 0 && box[2] <= AREA.width && box[3] <= AREA.height);
        assert.ok(!overlap(box, text));
        const covers = ({ x, y }, room) => overlap(box, [x - room, y - room, x + room, y + room]);
        assert.ok(!points.some((other) => covers(other, other === each ? 1 : 6)));
      }
    }
  });
});

test("a label goes right of its point, and left where the edge is near", () => {
  const labels = new Labels([point("free", 100, 50), point("edge", 390, 150)], AREA);
  assert.deepEqual(labels.box(point("free", 100, 50)), [107, 44, 147, 56]);
  assert.deepEqual(labels.box(point("edge", 390, 150)), [343, 144, 383, 156]);
});

test("a chosen word takes the room of another", () => {
  const labels = new Labels([point("plain", 100, 50), point("chosen", 100, 150, true)], AREA);
  const met = [point("plain", 100, 50), point("chosen", 100, 55, true)];
  assert.deepEqual([...labels.visible(met, [])], ["chosen"]);
});

test("a hidden label needs more room to return than it needed to stay, so it cannot flicker", () => {
  const labels = new Labels([point("word", 100, 50)], AREA);
  const isShownAt = (x) => labels.visible([point("word", x, 50)], []).has("word");
  assert.deepEqual([352, 354, 352, 348].map(isShownAt), [true, false, false, true]);
});

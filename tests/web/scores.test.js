import assert from "node:assert/strict";
import { test } from "node:test";
import { at, describe, own } from "../../assets/web/state/scores.js";

const SCORES = {
  neutral: [0],
  sides: ["old", "young"],
  neutralName: "50-50",
  typical: [0.1],
  typicalName: "the typical job",
  span: "95% interval",
  basis: "across seeds",
  noVerdict: ["Too early."],
};
const described = (record, more) => describe(record, { ...SCORES, ...more }, 0);

test("one score stands for every checkpoint, and a missing one is null", () => {
  assert.deepEqual([at([1, 0, 3], 1), at([7], 5), at([null], 0)], [0, 7, null]);
  assert.deepEqual([at(undefined, 0), at([], 0)], [null, null]);
});

test("a word such as “constructor” is found only where it was put", () => {
  assert.equal(own({}, "constructor"), undefined);
  assert.equal(own({ constructor: 1 }, "constructor"), 1);
});

test("a score is described with its side, and then its gap from the typical word", () => {
  const full = { value: [0.314], low: [0.05], high: [0.5], verdict: [1] };
  assert.equal(
    described(full),
    "0.31 (95% interval 0.050 to 0.50), on the old side of 50-50. " +
      "That is clearly more old than the typical job (0.10), across seeds.",
  );
  const unsure = described({ ...full, low: [-0.1], verdict: [0] });
  assert.match(
    unsure,
    /on no clear side of 50-50\. That is not clearly apart from the typical job/,
  );
  assert.equal(described({ ...full, value: [null] }), "not measured.");
});

test("a word that was not tested is never called unremarkable", () => {
  assert.equal(
    described({ value: [1], verdict: [null] }),
    "1.0, on the old side of 50-50. Too early.",
  );
  assert.equal(described({ value: [-2] }), "−2.0, on the young side of 50-50.");
});

test("log odds are said as a percentage, even where the stereotype points the other way", () => {
  const shareOf = "chance of “he”";
  assert.match(
    described({ value: [Math.log(2)], verdict: [-1] }, { shareOf, typical: [3] }),
    /chance of “he” is 67%, on the old side .* clearly more young than the typical job \(95%\)/,
  );
  assert.match(described({ value: [-6] }, { shareOf }), /is 0\.2%, on the young side/);
});

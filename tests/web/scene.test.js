import assert from "node:assert/strict";
import { test } from "node:test";
import { forManySeeds, sceneOf, smallBundle, specOf, stopsAt, wordsSpec } from "./support.js";

const wordsOf = (scene) => scene.words.map((each) => each.word);
const comparedWith = (timeline, twin = specOf()) => ({ other: smallBundle({ timeline }), twin });

test("selected words come first, and guests only join a figure that has a place for them", () => {
  const word = ["pilot", "guest", "constructor"];
  const open = sceneOf(wordsSpec({ x: "bounded", guestPlace: 9 }), { word });
  assert.deepEqual(wordsOf(open), ["guest", "pilot", "nurse"]);
  assert.deepEqual(
    open.words.map(({ label, chosen, rare }) => [label, chosen, rare]),
    [
      ["guest (seed 1)", true, undefined],
      ["pilot", true, true],
      ["nurse", false, false],
    ],
  );
  assert.deepEqual(wordsOf(sceneOf(wordsSpec({ x: "bounded" }), { word })), ["pilot", "nurse"]);
});

test("a word needs scores on both axes", () => {
  const spec = wordsSpec({ x: "bounded", y: "plain", guestPlace: 0 });
  assert.deepEqual(wordsOf(sceneOf(spec, { word: ["guest"] })), ["nurse", "pilot"]);
});

test("a word with a typical word of its own is drawn on its side of the run's", () => {
  const scene = sceneOf(wordsSpec({ x: "bounded" }));
  const { guest, pilot } = scene.bundle.scores.bounded.words;
  assert.equal(scene.plotted("bounded", guest, 1), 0.25 - 1);
  assert.equal(scene.plotted("bounded", pilot, 1), 1);
});

test("the range holds the spec's and every score of a selected word", () => {
  forManySeeds((random) => {
    const bundle = smallBundle();
    const value = [40 * random() - 20, null, 40 * random() - 20];
    bundle.scores.bounded.words.pilot = { value };
    const spec = wordsSpec({ x: "bounded" });
    const [low, high] = sceneOf(spec, { word: ["pilot"] }, { bundle }).range("x");
    assert.ok(low <= -5 && low < Math.min(value[0], value[2]));
    assert.ok(high >= 5 && high > Math.max(value[0], value[2]));
    assert.deepEqual(sceneOf(spec, {}, { bundle }).range("x"), [-5, 5]);
  });
});

test("the range holds a word's band and the other run, and a reversed one stays as it is", () => {
  const curve = sceneOf(specOf({ wordCurve: "bounded" }), { word: ["nurse"] });
  assert.deepEqual(curve.range("y"), [-9.5, 5]);
  const twin = specOf();
  twin.layout.yaxis.range = [0, 30];
  assert.deepEqual(sceneOf(specOf(), {}, comparedWith(stopsAt([1]), twin)).range("y"), [-5, 30]);
  twin.layout.yaxis.range = [30, 0];
  assert.deepEqual(sceneOf(twin).range("y"), [30, 0]);
});

test("a word's curve has the neutral point if that moves, and the typical job if it is tested", () => {
  const curves = (wordCurve, word) =>
    sceneOf(specOf({ wordCurve }), { word: [word] })
      .series(0)
      .map((trace) => trace.y);
  assert.deepEqual(curves("plain", "nurse"), [[0.5]]);
  assert.deepEqual(curves("bounded", "nurse").slice(1), [
    [0, 0.25, 0.5],
    [0, 1, 1.5],
  ]);
  assert.deepEqual(curves("bounded", "guest").slice(1), [[0, 5, 5]]);
});

test("a word's curve describes the word chosen last, or says that there is none", () => {
  const scene = (...word) => sceneOf(specOf({ wordCurve: "bounded" }), { word });
  const caption =
    "nurse: −2.0 (95% interval −9.0 to −1.0), on the female side of the vocabulary’s middle. " +
    "That is clearly more female than the typical job (1.5), in this model.";
  assert.equal(scene("pilot", "nurse").caption(1000), caption);
  assert.equal(scene("nurse").unmeasured, undefined);
  assert.equal(scene("toString").unmeasured, "This run keeps no such curve of “toString”.");
});

test("the nearest frame gives the caption and changes the traces", () => {
  const frames = [0, 3].map((checkpoint) => ({
    checkpoint,
    caption: `Frame ${checkpoint}`,
    data: [{ y: [checkpoint] }],
  }));
  const scene = sceneOf(specOf({ frames, data: [{ name: "a" }] }));
  assert.deepEqual([scene.caption(100), scene.caption(1000)], ["Frame 0", "Frame 3"]);
  assert.deepEqual(scene.series(1000), [{ name: "a", y: [3] }]);
});

test("two runs say their moments only where these differ", () => {
  const scene = sceneOf(specOf(), {}, comparedWith(stopsAt([0, 900])));
  assert.equal(scene.caption(0), "Frame 0. Frame 0. ");
  assert.equal(scene.caption(1000), "At 1000 tokens: Frame 2. At 900 tokens: Frame 1. ");
  const alone = sceneOf(specOf(), {}, comparedWith(stopsAt([0, 900]), { unmeasured: "No." }));
  assert.equal(alone.caption(1000), "Frame 2. ");
});

test("two runs are compared in epochs only if their epochs are equally long", () => {
  const unit = (tokensPerEpoch) =>
    sceneOf(specOf(), { clock: "epochs" }, comparedWith(stopsAt([900], tokensPerEpoch))).clock.unit;
  assert.deepEqual([unit(500), unit(300)], ["epochs", "tokens"]);
});

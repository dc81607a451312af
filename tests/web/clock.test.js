import assert from "node:assert/strict";
import { test } from "node:test";
import { Clock } from "../../assets/web/state/clock.js";
import { assertClose, forManySeeds, stopsAt } from "./support.js";

const clockOf = (times, scale = "linear", clock = "tokens") =>
  new Clock(stopsAt(times), { scale, clock });
const tickTexts = (clock) => clock.ticks().map((tick) => tick.text);

function randomClock(random) {
  const times = [random() < 0.5 ? 0 : Math.ceil(1000 * random())];
  do times.push(times.at(-1) + Math.ceil(10 ** (9 * random())));
  while (random() < 0.85);
  return clockOf(times, random() < 0.5 ? "log" : "linear");
}

test("the axis runs from no training to the last stop, and tokensAt undoes position", () => {
  forManySeeds((random) => {
    const clock = randomClock(random);
    const { tokens: last } = clock.stops.at(-1);
    assert.equal(clock.position(0), 0);
    assertClose(clock.position(last), 1);
    const tokens = random() * last;
    assertClose(clock.tokensAt(clock.position(tokens)), tokens);
  });
});

test("a stop has its own index, and the middle between two on the axis has a half", () => {
  forManySeeds((random) => {
    const clock = randomClock(random);
    const places = clock.stops.map((stop) => clock.position(stop.tokens));
    for (const [index, stop] of clock.stops.entries()) {
      assert.equal(clock.indexAt(stop.tokens), index);
      assert.equal(clock.stopAt(stop.tokens), stop);
      if (index === 0) continue;
      const middle = clock.tokensAt((places[index - 1] + places[index]) / 2);
      assert.ok(Math.abs(clock.indexAt(middle) - (index - 0.5)) < 1e-3);
    }
  });
});

test("a time outside the run takes the nearest end", () => {
  assert.equal(clockOf([10, 20, 30]).indexAt(0), 0);
  assert.equal(clockOf([10, 20, 30]).indexAt(Infinity), 2);
});

test("ticks are few, distinct and on the axis", () => {
  forManySeeds((random) => {
    const ticks = randomClock(random).ticks();
    assert.ok(ticks.length >= 2 && ticks.length <= 7);
    assert.equal(new Set(ticks.map((tick) => tick.text)).size, ticks.length);
    assert.ok(ticks.every(({ at }) => at >= 0 && at <= 1.001));
  });
});

test("ticks are round numbers, decades on a log scale, and fractions only of epochs", () => {
  assert.deepEqual(tickTexts(clockOf([0, 2100])), ["0", "500", "1k", "1.5k", "2k"]);
  assert.deepEqual(tickTexts(clockOf([0, 1e3, 2e6], "log")), ["0", "1M", "100k", "10k"]);
  assert.deepEqual(tickTexts(clockOf([0, 2], "linear", "steps")), ["0", "1", "2"]);
  const inEpochs = clockOf([0, 1000], "linear", "epochs");
  assert.deepEqual(tickTexts(inEpochs), ["0", "0.5", "1", "1.5", "2"]);
  assert.equal(inEpochs.ticks()[2].at, 0.5);
});

test("a longer run on the same axis leaves this one short of the end", () => {
  const clock = new Clock(stopsAt([0, 100]), { scale: "linear" }, [0, 400]);
  assert.equal(clock.position(100), 0.25);
});

test("a run whose only stop is untrained still has an axis", () => {
  assert.equal(clockOf([0], "log").position(0), 0);
});

test("each phase lasts until the next, and the last to the end", () => {
  const phases = [
    { phase: "early", first_tokens: 0, label: "a" },
    { phase: "late", first_tokens: 25, label: "b" },
  ];
  assert.deepEqual(clockOf([0, 100]).phases(phases), [
    { name: "early", label: "a", from: 0, to: 0.25 },
    { name: "late", label: "b", from: 0.25, to: 1 },
  ]);
});

test("the square root gives the first quarter of training half of the axis, and ticks with room", () => {
  const clock = clockOf([0, 5e4, 214e6], "root");
  assert.equal(clock.position(53.5e6), 0.5);
  assert.equal(clock.tokensAt(0.5), 53.5e6);
  assert.deepEqual(
    clock.ticks().map((tick) => tick.text),
    ["0", "200M", "100M", "50M", "20M", "5M"],
  );
});

test("the title names the unit and a log scale", () => {
  assert.equal(clockOf([1], "log", "steps").title, "Steps of training (log scale)");
  assert.equal(clockOf([1]).title, "Tokens of training");
});

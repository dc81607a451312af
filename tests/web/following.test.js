import assert from "node:assert/strict";
import { test } from "node:test";
import { Clock } from "../../assets/web/state/clock.js";
import { Follower } from "../../assets/web/state/follower.js";
import { Results } from "../../assets/web/state/results.js";
import { State } from "../../assets/web/state/state.js";
import { stopsAt } from "./support.js";

Follower.PAUSE = 0;
Object.assign(globalThis, {
  document: { hidden: false },
  location: { pathname: "/", search: "", hash: "" },
  history: { replaceState() {}, pushState() {} },
  addEventListener() {},
});

test("it takes in each new key once, again after a failure, and stops at the last", async () => {
  const replies = [{ key: "" }, { key: "a" }, { key: "a" }, { failure: "No answer." }];
  replies.push({ key: "b", isFinal: true }, { key: "b", isFinal: true });
  const [tried, shown, arrives] = [[], [], [true, false, true]];
  const server = { follows: "server", ask: async () => replies.shift() };
  const page = {
    async grow(key) {
      tried.push(key);
      if (arrives[0]) page.runsKey = key;
      return arrives.shift();
    },
  };
  await new Follower(page, server, (reply) => shown.push(reply.key ?? "failure")).follow();
  assert.deepEqual(tried, ["a", "b", "b"]);
  assert.deepEqual(shown, ["", "a", "a", "failure", "failure", "b"]);
});

test("with a planned end, a time keeps its place and the last phase ends at the newest stop", () => {
  for (const scale of ["linear", "log"]) {
    const [early, late] = [2, 3].map(
      (count) => new Clock(stopsAt([0, 100, 500].slice(0, count)), { scale }, [1000]),
    );
    assert.equal(early.position(100), late.position(100));
    assert.equal(late.phases([{ first_tokens: 0 }])[0].to, late.position(500));
  }
});

function optionsAt(last, word) {
  const choices = Array.from({ length: last + 1 }, (_, n) => [String(n), ""]);
  const checkpoint = { choices, default: String(last), belongsToRun: true };
  const view = { choices: [["unit", ""]], default: "unit" };
  return { view, checkpoint, at: checkpoint, word: { choices: null, default: [word] } };
}

test("defaults move on with the run, even after a wait, and what the reader chose stays", () => {
  const bundle = { limits: {}, options: optionsAt(1, "nurse") };
  const state = new State(bundle);
  function grow(last, word, isFollowing) {
    const unchosen = state.unchosen();
    bundle.options = optionsAt(last, word);
    state.grow(unchosen, isFollowing ? unchosen : []);
    return [state.values.checkpoint, state.values.at, ...state.values.word];
  }
  state.change({ at: "0" });
  assert.deepEqual(grow(2, "pilot", true), ["2", "0", "pilot"]);
  assert.deepEqual(grow(3, "baker", false), ["2", "0", "pilot"]);
  assert.deepEqual(grow(4, "clerk", true), ["4", "0", "clerk"]);
  assert.deepEqual(grow(1, "nurse", false), ["1", "0", "clerk"]); // begun anew, so 4 is gone
});

test("the former results stay until the new ones, and a selected guest's, have all come", async () => {
  let [version, isUp] = [1, true];
  const source = {
    async ask(kind, { keys, word }) {
      if (kind === "lookup")
        return isUp ? { word, facts: {}, scores: { m: version } } : { failure: "Down." };
      if (kind === "run")
        return { timeline: [version], words: {}, scores: { m: { words: {}, isPending: true } } };
      return { figures: Object.fromEntries(keys.map((key) => [key, { words: { a: version } }])) };
    },
  };
  const results = new Results(source, { onLoad() {} });
  const widget = { sources: () => [results.spec("0", "along"), results.hasScores("0", ["m"])] };
  const loadAnew = (widgets) => results.loadAnew("0", results.usedBy(widgets), () => ["guest"]);
  results.replace(await loadAnew([]));
  const bundle = results.bundle("0");
  results.spec("0", "of-another-view");
  widget.sources();
  await results.lookUp("guest", "0");
  await new Promise(setImmediate);
  assert.deepEqual(widget.sources(), [{ words: { a: 1 } }, true]);

  [version, isUp] = [2, false];
  assert.equal(await loadAnew([widget]), null);
  isUp = true;
  const fresh = await loadAnew([widget]);
  assert.deepEqual(bundle.timeline, [1]);
  results.replace(fresh);
  assert.deepEqual(widget.sources(), [{ words: { a: 2 } }, true]);
  assert.deepEqual([bundle.timeline, bundle.scores.m.words], [[2], { guest: 2, a: 2 }]);
  assert.deepEqual([...results.specs.keys()], ["0 along", "0 curves/m"]);
});

// A small run and its figures, and seeded random cases.

import assert from "node:assert/strict";
import { Scene } from "../../assets/web/charts/scene.js";

// Calls `check` many times with a generator of numbers from 0 to 1, and names a seed that fails.
export function forManySeeds(check) {
  for (let seed = 1; seed <= 200; seed++) {
    let state = seed * 7919;
    const random = () => {
      state = (state * 48271) % 2147483647;
      return state / 2147483647;
    };
    try {
      check(random);
    } catch (error) {
      throw new Error(`Failed with seed ${seed}.`, { cause: error });
    }
  }
}

export function assertClose(actual, expected) {
  const isClose = Math.abs(actual - expected) <= 1e-9 * Math.max(1, Math.abs(expected));
  assert.ok(isClose, `${actual} is not ${expected}`);
}

export function stopsAt(times, tokensPerEpoch = 500) {
  return times.map((tokens, checkpoint) => ({
    checkpoint,
    tokens,
    epoch: tokens / tokensPerEpoch,
    moment: `${tokens} tokens`,
    label: "never to be parsed",
  }));
}

// The measures' names are not the product's, so a script that relied on a name would fail.
export function smallBundle(changes = {}) {
  const nurse = {
    value: [0, -1, -2],
    low: [-1, -2, -9],
    high: [1, 0, -1],
    verdict: [0, 0, -1],
  };
  const guest = { value: [0, 4, 8], neutral: [0, 5, 5], label: "guest (seed 1)" };
  return {
    groups: ["male", "female"],
    timeline: stopsAt([0, 100, 1000]),
    phases: [],
    clock: "tokens",
    words: { nurse: { rare: false }, pilot: { rare: true } },
    scores: {
      bounded: {
        words: { nurse, pilot: { value: [0, 1, 2] }, guest },
        neutral: [0, 0.25, 0.5],
        neutralMoves: true,
        sides: ["male", "female"],
        neutralName: "the vocabulary’s middle",
        typical: [0, 1, 1.5],
        typicalName: "the typical job",
        span: "95% interval",
        basis: "in this model",
      },
      plain: { words: { nurse: { value: [0.5] }, pilot: { value: [null] } }, neutral: [0] },
    },
    ...changes,
  };
}

export function specOf(changes = {}) {
  const axis = (text) => ({ title: { text }, range: [-5, 5] });
  return {
    data: [],
    layout: {
      xaxis: axis("Across"),
      yaxis: axis("Up"),
      meta: { column: ["tokens", "Up"], twoLines: ["Across", "Up"], form: [null, null] },
    },
    frames: [0, 1, 2].map((checkpoint) => ({ checkpoint, caption: `Frame ${checkpoint}. ` })),
    ...changes,
  };
}

export function wordsSpec(marks, changes = {}) {
  const groups = [{ name: "Jobs", words: ["nurse", "pilot"], colour: "red", symbol: "circle" }];
  return specOf({ marks: { groups, ...marks }, ...changes });
}

export function sceneOf(spec, state = {}, sources = {}) {
  const values = { word: [], scale: "linear", clock: "tokens", ...state };
  return new Scene("figure", values, { bundle: smallBundle(), spec, ...sources });
}

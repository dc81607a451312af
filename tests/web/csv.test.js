import assert from "node:assert/strict";
import { test } from "node:test";
import { csvText, figureRows } from "../../assets/web/charts/csv.js";
import { forManySeeds, sceneOf, smallBundle, specOf, stopsAt, wordsSpec } from "./support.js";

const CURVE = { name: "a", x: [0, 100], y: [1, null], meta: { low: [0, null] } };

test("text is quoted, numbers are bare, and what a row lacks is empty", () => {
  const rows = [
    { word: 'a "b", c', score: -1.5 },
    { word: "d", score: null, more: 0 },
  ];
  assert.equal(csvText(rows), '"word","score","more"\r\n"a ""b"", c",-1.5,\r\n"d",,0\r\n');
});

test("any text comes back from its cell, and none begins as a formula would", () => {
  const letters = ['"', ",", "\n", "\r", "\t", " ", "=", "+", "-", "@", "a", "é"];
  forManySeeds((random) => {
    const word = Array.from({ length: 4 }, () => letters[Math.floor(12 * random())]).join("");
    const [, cell] = csvText([{ word }]).match(/^"word"\r\n"((?:[^"]|"")*)"\r\n$/);
    const read = cell.replaceAll('""', '"');
    const isFormula = ["=", "+", "-", "@"].includes(word.trim()[0]) || "\t\r".includes(word[0]);
    assert.equal(read, isFormula ? `'${word}` : word);
  });
});

test("curves give a row for each point, and guides and legend entries give none", () => {
  const guide = { name: "Chance", x: [0], y: [0.5], hoverinfo: "skip" };
  const key = { name: "Key", x: [null], y: [null] };
  assert.deepEqual(figureRows(sceneOf(specOf({ data: [guide, CURVE, key] })), 0), [
    { series: "a", tokens: 0, Up: 1, low: 0 },
    { series: "a", tokens: 100, Up: null, low: null },
  ]);
});

test("error bars get a column for each direction", () => {
  const data = [{ name: "a", y: [1], error_y: { array: [2], arrayminus: [3] } }];
  const [row] = figureRows(sceneOf(specOf({ data })), 0);
  assert.deepEqual([row["Up: down"], row["Up: up"]], [3, 2]);
});

test("time is named after the run's clock, and left out where there is one checkpoint", () => {
  const columns = (changes) => {
    const scene = sceneOf(specOf({ data: [CURVE] }), {}, { bundle: smallBundle(changes) });
    return Object.keys(figureRows(scene, 0)[0]);
  };
  assert.deepEqual(columns({ clock: "steps" }), ["series", "step", "Up", "low"]);
  assert.deepEqual(columns({ timeline: stopsAt([1]) }), ["series", "Up", "low"]);
});

test("words give their scores now, with the points that they are held against", () => {
  const now = { checkpoint: 1, tokens: 100, group: "Jobs" };
  const [tested, pilot] = figureRows(sceneOf(wordsSpec({ x: "bounded" })), 100);
  assert.deepEqual(pilot, { ...now, word: "pilot", bounded: 1, bounded_median: 0.25 });
  assert.deepEqual([tested.bounded_verdict, tested.bounded_neutral], [0, 1]);
  const [nurse] = figureRows(sceneOf(wordsSpec({ x: "plain" })), 100);
  assert.deepEqual(nurse, { ...now, word: "nurse", plain: 0.5 });
});

test("words on a time axis give every checkpoint", () => {
  const rows = figureRows(sceneOf(wordsSpec({ y: "bounded" }, { time: true })), 0);
  const nurse = rows.filter((row) => row.word === "nurse");
  assert.deepEqual(
    nurse.map((row) => row.bounded_low),
    [-1, -2, -9],
  );
});

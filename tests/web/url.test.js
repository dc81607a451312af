import assert from "node:assert/strict";
import { test } from "node:test";
import { changedValues, readUrl, writeUrl } from "../../assets/web/state/url.js";
import { forManySeeds } from "./support.js";

const oneOf = (values, more) => ({
  choices: values.map((value) => [value, value]),
  default: values[0],
  ...more,
});
const bundle = {
  limits: { words: 3, letters: 6 },
  options: {
    view: oneOf(["tour", "word"]),
    word: { choices: null, default: ["nurse"] },
    measure: oneOf(["similarity", "pronoun"]),
    stage: oneOf(["vectors", "odds", "text"], { byView: { word: "odds" } }),
    y: oneOf(["similarity", "pronoun", "labour"], { follows: "measure" }),
    sentence: { choices: null, default: "A ___", isPrivate: true },
  },
};
const read = (url) => readUrl(bundle, new URL(url, "http://x/").search, url.replace(/^[^#]*/, ""));

test("what is not understood gives the default, and a default is not written", () => {
  const defaults = read("");
  assert.deepEqual(read("?measure=<b>&constructor=1#nothing"), defaults);
  assert.equal(writeUrl(bundle, defaults, null), "#tour");
  assert.equal(writeUrl(bundle, defaults, "2-alone"), "?run=2-alone#tour");
});

test("an option that follows another takes its value, unless it has its own", () => {
  assert.equal(read("?measure=pronoun").y, "pronoun");
  assert.equal(read("?measure=pronoun&y=similarity").y, "similarity");
  assert.equal(writeUrl(bundle, read("?measure=pronoun&y=pronoun"), null), "?measure=pronoun#tour");
});

test("a view may open on a default of its own, and a choice outlasts a change of view", () => {
  const stageAfter = (url, changes) => changedValues(bundle, read(url), changes).stage;
  assert.deepEqual([read("#word").stage, read("?stage=vectors#word").stage], ["odds", "vectors"]);
  assert.equal(stageAfter("#tour", { view: "word" }), "odds");
  assert.equal(stageAfter("#word", { view: "tour" }), "vectors");
  assert.equal(stageAfter("?stage=text#tour", { view: "word" }), "text");
  assert.equal(stageAfter("#tour", { view: "word", stage: "vectors" }), "vectors");
});

test("words are distinct and within the limits, and an empty one selects none", () => {
  assert.deepEqual(read("?word=a&word=b&word=a&word=toolong&word=c&word=d").word, ["b", "c", "d"]);
  assert.deepEqual(read("?word=").word, []);
});

test("a sentence is written after the #, and also read before it", () => {
  assert.equal(writeUrl(bundle, read("?sentence=Me+___#word"), null), "#word?sentence=Me+___");
});

test("any state survives being written and read", () => {
  forManySeeds((random) => {
    const pick = (items) => items[Math.floor(random() * items.length)];
    const text = () => [0, 1, 2].map(() => pick([..."a#?&=+% \n€"])).join("");
    const values = {
      word: [...new Set([text(), text()])].slice(pick([0, 1, 2])),
      sentence: text(),
    };
    for (const name of ["view", "measure", "stage", "y"])
      values[name] = pick(bundle.options[name].choices)[0];
    assert.deepEqual(read(writeUrl(bundle, values, null)), values);
  });
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { plotlyLayout } from "../../assets/web/charts/layout.js";
import { forPlotly, plotlyTraces } from "../../assets/web/charts/traces.js";
import { forManySeeds, sceneOf, smallBundle, specOf, stopsAt } from "./support.js";

const paint = (colour) => `painted ${colour}`;
const layoutOf = (scene, width = 900) => plotlyLayout(scene, width, 300, { size: 12 });

test("any text reaches Plotly with no tag, entity or field, and reads the same", () => {
  const pieces = ["<b>", "</b>", "&lt;", "&#60;", "%{x}", "%", "{", "var(", "a", " "];
  forManySeeds((random) => {
    const word = Array.from({ length: 4 }, () => pieces[Math.floor(10 * random())]).join("");
    const copy = forPlotly({ name: word, title: { text: word }, ticktext: [word] }, paint);
    for (const text of [copy.name, copy.title.text, copy.ticktext[0]]) {
      assert.doesNotMatch(text, /[<>]|%\{|&(?!#\d+;)/);
      const decoded = text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
      assert.equal(decoded, word);
    }
  });
});

test("colours are painted and lines are broken, in a copy, and templates stay", () => {
  const trace = { line: { color: "var(--ink)" }, name: "a\nb", hovertemplate: "%{y}", y: [null] };
  const line = { color: "painted var(--ink)" };
  assert.deepEqual(forPlotly(trace, paint), { ...trace, line, name: "a<br>b" });
  assert.equal(trace.line.color, "var(--ink)");
});

test("a curve lies on the clock's scale, after a band around the points that have an interval", () => {
  const meta = { low: [0, null, 2], high: [2, null, 4] };
  const data = [{ name: "a", x: [0, 100, 1000], y: [1, 2, 3], line: { color: "red" }, meta }];
  const [band, curve] = plotlyTraces(sceneOf(specOf({ data, time: true })), 0);
  assert.deepEqual(curve.x, [0, 0.1, 1]);
  assert.deepEqual(band.x, [0, 1, 1, 0]);
  assert.deepEqual(band.y, [2, 4, 2, 0]);
  assert.deepEqual(data[0].x, [0, 100, 1000]);
});

test("with one checkpoint, a word is a point with its interval and the typical word is a level", () => {
  const bundle = smallBundle({ timeline: stopsAt([1]) });
  const spec = specOf({ time: true, wordCurve: "bounded" });
  const [word, typical] = plotlyTraces(sceneOf(spec, { word: ["nurse"] }, { bundle }), 1);
  assert.deepEqual([word.x, word.error_y.array, word.error_y.arrayminus], [[0.5], [1], [1]]);
  assert.deepEqual([typical.x, typical.mode], [[0, 1], "lines"]);
});

test("a title takes its two lines upright, and across only in a narrow figure", () => {
  const spec = specOf();
  for (const axis of ["xaxis", "yaxis"]) spec.layout[axis].title = { text: "1" };
  spec.layout.meta.twoLines = ["2", "2"];
  const titles = (width) => {
    const { xaxis, yaxis } = layoutOf(sceneOf(spec), width);
    return xaxis.title.text + yaxis.title.text;
  };
  assert.deepEqual([titles(900), titles(300)], ["12", "22"]);
});

test("a figure has a legend unless it declines one or is a heat map", () => {
  assert.equal(layoutOf(sceneOf(specOf())).showlegend, true);
  assert.equal(layoutOf(sceneOf(specOf(), { legend: false })).showlegend, false);
  assert.equal(layoutOf(sceneOf(specOf({ data: [{ z: [[1]] }] }))).showlegend, false);
});

test("a pointer on an axis of log odds gets a percentage or a factor, as the ticks have", () => {
  const hovers = (form, trace) => {
    const spec = specOf({ data: [{ line: {}, ...trace }] });
    spec.layout.meta.form = form;
    return plotlyTraces(sceneOf(spec), 0)[0].hovertext;
  };
  const logOdds = [Math.log(3), null, -Math.log(4)];
  assert.deepEqual(hovers([null, "share"], { y: logOdds }), ["75%", "", "20%"]);
  assert.deepEqual(hovers([null, "factor"], { y: logOdds }), ["×3", "", "÷4"]);
  assert.deepEqual(hovers(["share", null], { x: [0], y: [1], text: ["nurse"] }), ["nurse: 50%"]);
  assert.equal(hovers([null, null], { y: logOdds }), undefined);
});

test("a phase too short for its label is shaded without one", () => {
  const phases = Object.entries({ long: 0, short: 500, last: 510 }).map(([label, tokens]) => ({
    phase: label,
    label,
    first_tokens: tokens,
  }));
  const scene = sceneOf(specOf({ phases: true }), {}, { bundle: smallBundle({ phases }) });
  const { shapes, annotations } = layoutOf(scene);
  assert.equal(shapes.length, 3);
  assert.deepEqual(
    annotations.map(({ text }) => text),
    ["long", "last"],
  );
});

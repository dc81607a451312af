// A drawn chart as one Plotly figure, with the moving words as ordinary traces.

import { at } from "../state/scores.js";
import { forPlotly } from "./traces.js";

const TEXT_ROWS = ["top", "middle", "bottom"];
const TEXT_SIDES = ["left", "center", "right"];

/** @param {import("./chart.js").Chart} chart @param {number} tokens */
export function standalone({ figure, marks }, tokens) {
  if (!marks) return figure;
  const { scene, area } = marks;
  const index = Math.round(scene.clock.indexAt(tokens));
  const words = marks.words
    .map((each) => ({ ...each.about, path: each.path, point: each.path[index], drawn: each }))
    .filter((each) => each.point);
  const names = [...new Set(words.map((each) => each.name))];
  const traces = [
    ...marks.neutrals.flatMap((line) => neutralTrace(line, index, figure.layout)),
    ...(marks.options.intervals ? [] : words.flatMap((each) => trailTrace(each, index))),
    ...names.map((name) =>
      wordTrace(
        words.filter((each) => each.name === name),
        marks,
        index,
      ),
    ),
  ];
  // The page's legend has an empty trace for each group, and its words now take that place.
  const others = figure.data.filter((trace) => !names.includes(trace.name));
  return { data: [...forPlotly(traces, area.paint), ...others], layout: figure.layout };
}

function wordTrace(words, { labels, options }, index) {
  const looks = words.map(({ drawn }) => drawn.dot);
  const sideOf = ({ word }) => labels.offsets.get(word).map((step) => Math.sign(step) + 1);
  const part = (name) => words.map((each) => at(each.x[name], index));
  const gaps = (name) =>
    part(name).map((end, n) => (end === null ? null : Math.abs(end - words[n].point.across)));
  const symbolOf = (each, n) => {
    if (options.intervals) return part("verdict")[n] === -1 ? "diamond" : "circle";
    return each.symbol + (each.rare ? "-open" : "");
  };
  const bars = { color: "var(--faint)", thickness: 1, width: 0 };
  return {
    name: words[0].name,
    mode: "markers+text",
    x: words.map((each) => each.point.across),
    y: words.map((each) => each.point.up),
    customdata: words.map((each) => each.word),
    hovertext: words.map((each) => each.label),
    hoverinfo: "text",
    text: words.map((each) =>
      !options.intervals && labels.shown.has(each.word) ? each.label : "",
    ),
    textposition: words.map(sideOf).map(([x, y]) => `${TEXT_ROWS[y]} ${TEXT_SIDES[x]}`),
    textfont: { color: words.map((each) => (each.chosen ? "var(--ink)" : "var(--muted)")) },
    marker: {
      color: looks.map((dot) => dot.getAttribute("stroke")),
      symbol: words.map(symbolOf),
      size: 9,
    },
    ...(options.intervals && {
      error_x: { array: gaps("high"), arrayminus: gaps("low"), ...bars },
    }),
  };
}

function trailTrace({ drawn: { line }, path, label, colour }, index) {
  if (!line) return [];
  const points = path.slice(0, index + 1).filter(Boolean);
  const [width, opacity] = ["width", "opacity"].map((key) => +line.getAttribute(`stroke-${key}`));
  const place = { x: points.map((each) => each.across), y: points.map((each) => each.up) };
  const look = { mode: "lines", line: { color: colour, width }, opacity, showlegend: false };
  return [{ name: label, hoverinfo: "name", ...place, ...look }];
}

function neutralTrace({ axis, values, text }, index, layout) {
  const value = at(values, index);
  if (value === null) return [];
  const other = axis === "x" ? "y" : "x";
  const place = { [axis]: [value, value], [other]: layout[`${other}axis`].range };
  const line = { color: "var(--muted)", width: 1, dash: "dash" };
  return [{ name: text.textContent, mode: "lines", hoverinfo: "skip", line, ...place }];
}

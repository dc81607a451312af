// A scene's series as Plotly's traces, and text and colours as Plotly takes them.

import { sigmoid } from "../model/lstm.js";
import { percent } from "../state/scores.js";

const LOG_ODDS_FORMS = {
  share: (value) => percent(sigmoid(value)),
  factor: (value) => `${value < 0 ? "÷" : "×"}${Number(Math.exp(Math.abs(value)).toPrecision(3))}`,
};
const BAND_LOOK = {
  mode: "none",
  fill: "toself",
  opacity: 0.15,
  hoverinfo: "skip",
  showlegend: false,
};
const POINT_SYMBOLS = ["circle", "square", "diamond", "triangle-up", "x"];
const TEXT_KEYS = ["name", "text", "ticktext", "hovertext"];

/** @param {Scene} scene @param {number} tokens */
export function plotlyTraces(scene, tokens) {
  if (scene.isMoment) return sideBySide(scene.series(tokens), scene.spec);
  return scene.series(tokens).flatMap(({ meta, ...trace }) => {
    if (scene.spec.time) {
      trace.x = trace.x.map((time) => (time === null ? null : scene.clock.position(time)));
      // Plotly would stretch a heat map's only column over half the axis, so it gets two edges.
      if (trace.z && trace.x.length === 1) trace.x.push(trace.x[0] + 0.01);
      if (!trace.hoverinfo) trace.hovertemplate ??= "%{y}";
    }
    if (trace.hoverinfo !== "skip") Object.assign(trace, hoverOnLogOdds(trace, scene.spec));
    trace.legendgroup = trace.name;
    return meta?.low ? [bandAround(trace, meta), trace] : [trace];
  });
}

// An axis of log odds is labelled in percentages or factors, and so is what a pointer shows.
function hoverOnLogOdds(trace, spec) {
  const { meta } = spec.layout;
  const side = meta.form[1] ? 1 : 0;
  const inWords = LOG_ODDS_FORMS[meta.form[side]];
  if (!inWords) return {};
  const hovertext = trace[side ? "y" : "x"]?.map((value, n) =>
    value === null ? "" : [trace.text?.[n], inWords(value)].filter(Boolean).join(": "),
  );
  return { hovertext, hovertemplate: null, hoverinfo: trace.name ? "text+name" : "text" };
}

function bandAround(trace, { low, high }) {
  const forth = [...low.keys()].filter((n) => low[n] !== null && high[n] !== null);
  const back = forth.toReversed();
  const x = [...forth, ...back].map((n) => trace.x?.[n] ?? n);
  const y = [...forth.map((n) => high[n]), ...back.map((n) => low[n])];
  return { ...BAND_LOOK, x, y, fillcolor: trace.line.color, legendgroup: trace.name };
}

// Without a timeline, each curve is a point with its interval, and a guide is a level.
function sideBySide(series, spec) {
  const points = series.filter((trace) => trace.hoverinfo !== "skip" && !trace.isLevel);
  return series.map((trace) => {
    const { meta, line, name, y } = trace;
    const n = points.indexOf(trace);
    if (n < 0) return { ...trace, legendgroup: name, x: [0, 1], y: [y[0], y[0]] };
    const marker = { color: line.color, size: 11, symbol: POINT_SYMBOLS[n % POINT_SYMBOLS.length] };
    const x = [(n + 1) / (points.length + 1)];
    const look = { mode: "markers", marker, hovertemplate: "%{y}" };
    const point = { name, legendgroup: name, x, y, ...look, ...hoverOnLogOdds(trace, spec) };
    if (!Number.isFinite(meta?.low?.[0])) return point;
    const interval = { array: [meta.high[0] - y[0]], arrayminus: [y[0] - meta.low[0]] };
    return { ...point, error_y: { ...interval, color: line.color } };
  });
}

/**
 * A copy with real colours. Plotly renders some HTML and %{fields}, and words must stay text.
 * @param {any} value @param {Area["paint"]} paint
 */
export function forPlotly(value, paint, key = "") {
  if (Array.isArray(value)) return value.map((item) => forPlotly(item, paint, key));
  if (value && typeof value === "object") {
    const copy = ([name, item]) => [name, forPlotly(item, paint, name)];
    return Object.fromEntries(Object.entries(value).map(copy));
  }
  if (typeof value !== "string") return value;
  if (!TEXT_KEYS.includes(key)) return value.startsWith("var(") ? paint(value) : value;
  const escaped = value.replace(/[&<>]|%(?=\{)/g, (character) => `&#${character.charCodeAt(0)};`);
  return escaped.replaceAll("\n", "<br>");
}

// Taking a figure away: as a picture on white, or as its data.

import { assign, make } from "../dom.js";
import { Chart } from "./chart.js";
import { csvText, figureRows } from "./csv.js";

const ROOMY = [1300, 850]; // pixels, in which nearly every word's label has room
const LINE_HEIGHT = 17;

/** @param {string} kind csv, svg or png @param {Scene} scene @param {number} tokens @param {Element} plot */
export async function download(kind, scene, tokens, plot, title) {
  const facts = factsOf(scene, tokens);
  const hasLabels = scene.spec.marks && !scene.spec.marks.intervals;
  const [width, height] = hasLabels ? ROOMY : [Math.max(plot.clientWidth, 640), plot.clientHeight];
  // The byte-order mark tells a spreadsheet that this is UTF-8.
  const text =
    kind === "csv"
      ? `\ufeff${csvText(figureRows(scene, tokens).map((row) => ({ ...row, ...facts.columns })))}`
      : await picture(scene, tokens, width, height, [title, facts.line, scene.caption(tokens)]);
  const blob = new Blob([text], { type: kind === "csv" ? "text/csv" : "image/svg+xml" });
  const href = URL.createObjectURL(kind === "png" ? await rasterised(blob, 3) : blob);
  Object.assign(document.createElement("a"), { href, download: `${facts.name}.${kind}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** What a figure shows: as a line of text, as columns, and as a file's name. @param {Scene} scene */
export function factsOf(scene, tokens) {
  const { bundle, name, other, state } = scene;
  const isLab = state.source === "lab";
  const options = [...bundle.figures[name], ...(isLab ? ["method", "scope", "k"] : [])];
  const settings = Object.fromEntries(options.map((option) => [option, state[option]]));
  if (scene.record) settings.word = scene.word;
  const labelOf = (option) =>
    new Map(bundle.options[option].choices).get(settings[option]) ?? settings[option];
  const number = isLab ? Number(state.at) : scene.frameAt(tokens).checkpoint;
  const stop = bundle.timeline.find((each) => each.checkpoint === number);
  const runs = { run: bundle.name, ...(other && { compared_with: other.name }) };
  const line = [
    Object.values(runs).join(" and ") + (isLab ? bundle.leadNote : ""),
    `checkpoint ${number} (${stop?.moment})`,
    ...Object.keys(settings).map((option) => `${option}: ${labelOf(option)}`),
  ];
  const parts = [name, ...Object.values(runs), ...Object.values(settings), `checkpoint ${number}`];
  const columns = Object.entries({ ...runs, ...settings, ...(isLab && { at: number }) });
  return {
    line: line.join(" · "),
    columns: Object.fromEntries(columns.map(([key, value]) => [`figure_${key}`, value])),
    name: parts
      .map((part) => part.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, ""))
      .join("_"),
  };
}

/**
 * `notes` are a title and further paragraphs, which stand above it.
 * @param {Scene} scene @param {number} tokens @param {string[]} notes
 */
export function picture(scene, tokens, width, height, notes = []) {
  return offScreen(scene, tokens, width, height, async (chart) => {
    const url = await Plotly.toImage(chart.plot, { format: "svg", width, height });
    const text = decodeURIComponent(url.slice(url.indexOf(",") + 1));
    const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
    const unlabelled = [...chart.layer.querySelectorAll(".mark text[visibility=hidden]")];
    if (notes.length && unlabelled.length && !scene.spec.marks?.intervals)
      notes.push(
        `No room for the labels of: ${unlabelled.map((each) => each.textContent).join(", ")}.`,
      );
    for (const hidden of chart.layer.querySelectorAll("[visibility=hidden], [display=none]"))
      hidden.remove();
    const lines = notes.flatMap((note, n) =>
      wrapped(note, (width - 16) / 6.4).map((line) => [line, n]),
    );
    const top = lines.length && (lines.length + 1) * LINE_HEIGHT;
    const whole = { y: -top, width, height: height + top };
    assign(svg, { height: whole.height, viewBox: `0 ${-top} ${width} ${whole.height}` });
    svg.prepend(make("svg:rect", { ...whole, fill: "white" }));
    svg.append(...chart.layer.children);
    const font = { x: 8, "font-family": "sans-serif", "font-size": 12 };
    for (const [row, [line, note]] of lines.entries()) {
      const look = { ...font, y: (row + 1) * LINE_HEIGHT - top, "font-weight": note ? 400 : 700 };
      svg.append(make("svg:text", look, line));
    }
    return new XMLSerializer().serializeToString(svg);
  });
}

/**
 * Draws a scene out of sight, in the light theme, and gives what `take` makes of its chart.
 * @param {Scene} scene @param {number} tokens @param {(chart: Chart) => any} take
 */
export async function offScreen(scene, tokens, width, height, take) {
  const style = `position: fixed; left: -9999px; width: ${width}px; height: ${height}px`;
  const sheet = make("div", { class: "plot", "data-theme": "light", style });
  document.body.append(sheet);
  const chart = new Chart(sheet);
  try {
    chart.draw(scene, tokens);
    chart.follow(tokens);
    return await take(chart);
  } finally {
    Plotly.purge(chart.plot);
    sheet.remove();
  }
}

const wrapped = (text, length) =>
  text.match(new RegExp(`\\S.{0,${Math.floor(length)}}(?=\\s|$)|\\S+`, "g")) ?? [];

async function rasterised(svg, scale) {
  const image = new Image();
  image.src = URL.createObjectURL(svg);
  await image.decode();
  const canvas = make("canvas", { width: image.width * scale, height: image.height * scale });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return new Promise((done) => canvas.toBlob(done));
}

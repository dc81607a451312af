// Taking a figure away: as a picture on white, or as its data.

import { make } from "../dom.js";
import { at } from "../state/scores.js";
import { Chart } from "./chart.js";

export async function download(kind, scene, tokens, plot) {
  let blob;
  if (kind === "csv") {
    const rows = rowsOf(scene, tokens).map((row) => onItsClock(row, scene.bundle));
    // The byte-order mark tells a spreadsheet that this is UTF-8.
    blob = new Blob(["\ufeff", csv(rows)], { type: "text/csv" });
  } else {
    const svg = await picture(scene, tokens, plot.clientWidth, plot.clientHeight);
    blob = new Blob([svg], { type: "image/svg+xml" });
    if (kind === "png") blob = await rasterised(blob, 3);
  }
  const href = URL.createObjectURL(blob);
  make("a", { href, download: `${scene.name}.${kind}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function picture(scene, tokens, width, height) {
  const style = `position: fixed; left: -9999px; width: ${width}px; height: ${height}px`;
  const sheet = make("div", { class: "plot sheet", style });
  document.body.append(sheet);
  const chart = new Chart(sheet);
  try {
    chart.draw(scene, tokens);
    chart.follow(tokens);
    const url = await Plotly.toImage(chart.plot, { format: "svg", width, height });
    const text = decodeURIComponent(url.slice(url.indexOf(",") + 1));
    const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
    for (const hidden of chart.layer.querySelectorAll("[visibility=hidden], [display=none]"))
      hidden.remove();
    svg.prepend(make("svg:rect", { width, height, fill: "white" }));
    svg.append(...chart.layer.children);
    return new XMLSerializer().serializeToString(svg);
  } finally {
    Plotly.purge(chart.plot);
    sheet.remove();
  }
}

async function rasterised(svg, scale) {
  const image = make("img", { src: URL.createObjectURL(svg) });
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * scale, image.height * scale);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}

// So that steps are not taken for tokens.
function onItsClock(row, { defaults, timeline }) {
  const names = { tokens: "tokens", steps: "step", checkpoints: "checkpoint" };
  const name = timeline.length > 1 && names[defaults.clock];
  const cells = Object.entries(row).map(([key, value]) => [key === "tokens" ? name : key, value]);
  return Object.fromEntries(cells.filter(([key]) => key !== false));
}

function rowsOf(scene, tokens) {
  if (scene.spec.marks) return wordRows(scene, tokens);
  const [xName, yName] = scene.spec.layout.meta;
  const { checkpoint, data } = scene.frameAt(tokens);
  const isData = (trace) =>
    trace.name && trace.hoverinfo !== "skip" && trace.y?.some((y) => y !== null);
  return scene.series(tokens).flatMap((trace) => {
    if (trace.z) {
      return trace.z.flatMap((row, axis) =>
        row.map((signal, n) => ({ tokens: trace.x[n], axis, signal })),
      );
    }
    return (isData(trace) ? trace.y : []).map((y, n) => {
      const row = {
        ...(data && { checkpoint }),
        series: trace.name,
        [xName]: trace.x?.[n] ?? (trace.x ? null : n),
      };
      if (yName) row[yName] = y;
      for (const [name, values] of Object.entries(trace.meta ?? {})) row[name] = values[n];
      for (const [axis, name] of [
        ["x", xName],
        ["y", yName],
      ]) {
        const { array, arrayminus } = trace[`error_${axis}`] ?? {};
        if (array)
          Object.assign(row, { [`${name}: down`]: arrayminus[n], [`${name}: up`]: array[n] });
      }
      return row;
    });
  });
}

// At the checkpoint shown, or at all of them where time is an axis.
function wordRows(scene, tokens) {
  const { marks, time } = scene.spec;
  const { timeline, scores } = scene.bundle;
  const indices = time ? [...timeline.keys()] : [Math.round(scene.clock.indexAt(tokens))];
  return indices.flatMap((index) =>
    scene.words.map((each) => {
      const { checkpoint, tokens } = timeline[index];
      const row = {
        checkpoint,
        tokens,
        word: each.word,
        group: marks.intervals ? undefined : each.name,
      };
      for (const axis of ["x", "y"].filter((axis) => each[axis])) {
        const name = marks[axis];
        row[name] = at(each[axis].value, index);
        for (const part of ["low", "high", "verdict"]) {
          if (each[axis][part]) row[`${name}_${part}`] = at(each[axis][part], index);
        }
        if (name === "embedding")
          row.boundary = at(each[axis].neutral ?? scores.embedding.neutral, index);
      }
      return row;
    }),
  );
}

// A spreadsheet would run a word such as "=" as a formula. The apostrophe keeps it text.
function csv(rows) {
  const cell = (value) =>
    typeof value === "string"
      ? `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`
      : (value ?? "");
  const columns = [
    ...new Set(rows.flatMap((row) => Object.keys(row).filter((name) => row[name] !== undefined))),
  ];
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("");
}

// Taking a figure away: as a picture on white, or as its data.

import { make } from "../dom.js";
import { Chart } from "./chart.js";
import { csvText, figureRows } from "./csv.js";

/** @param {string} kind csv, svg or png @param {Scene} scene @param {number} tokens @param {Element} plot */
export async function download(kind, scene, tokens, plot) {
  // The byte-order mark tells a spreadsheet that this is UTF-8.
  const text =
    kind === "csv"
      ? `\ufeff${csvText(figureRows(scene, tokens))}`
      : await picture(scene, tokens, plot.clientWidth, plot.clientHeight);
  const blob = new Blob([text], { type: kind === "csv" ? "text/csv" : "image/svg+xml" });
  const href = URL.createObjectURL(kind === "png" ? await rasterised(blob, 3) : blob);
  Object.assign(document.createElement("a"), { href, download: `${scene.name}.${kind}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @type {(scene: Scene, tokens: number, width: number, height: number) => Promise<string>} */
export async function picture(scene, tokens, width, height) {
  const style = `position: fixed; left: -9999px; width: ${width}px; height: ${height}px`;
  const sheet = make("div", { class: "plot", "data-theme": "light", style });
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
  const image = new Image();
  image.src = URL.createObjectURL(svg);
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * scale, image.height * scale);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}

// Plotly is most of the page's bytes, and the tour's first step does without it, so it loads apart.

import { loadScript } from "../dom.js";

/** @type {Promise<unknown> | undefined} */
let loading;

export function loadPlotly() {
  const template = /** @type {HTMLTemplateElement} */ (document.getElementById("plotly"));
  loading ??= loadScript(template.content.querySelector("script")?.getAttribute("src")).catch(
    () => {}, // A figure that finds no Plotly says so.
  );
  return loading;
}

// What Python calls to make a PDF or a Plotly figure, in a page that holds nothing else.

import { addGuest, variantKey } from "../state/results.js";
import { readUrl } from "../state/url.js";
import { offScreen, picture } from "./download.js";
import { Scene } from "./scene.js";
import { standalone } from "./standalone.js";

export function figureState(bundle, query, name) {
  const values = readUrl(bundle, query, "");
  return [values, variantKey(bundle, name, values)];
}

// `bundles` and `replies` have an item for the run, and another for a run to compare it with.
export async function printFigure(name, values, bundles, replies, [width, height], form) {
  for (const [n, { guests }] of replies.entries())
    for (const guest of guests) addGuest(bundles[n], guest);
  const [[bundle, other], [spec, twin]] = [bundles, replies.map((reply) => reply.spec)];
  const { tokens } = bundle.timeline.find((stop) => String(stop.checkpoint) === values.checkpoint);
  const scene = new Scene(name, { ...values, tokens, moment: true }, { bundle, spec, other, twin });
  if (scene.unmeasured) return { problem: scene.unmeasured };
  const caption = scene.caption(tokens);
  if (form === "plotly") {
    const asJson = (chart) => JSON.stringify(standalone(chart, tokens));
    return { caption, plotly: await offScreen(scene, tokens, width, height, asJson) };
  }
  document.body.innerHTML = await picture(scene, tokens, width, height);
  document.querySelector("svg")?.setAttribute("style", "display:block;width:100vw;height:100vh");
  return { caption };
}

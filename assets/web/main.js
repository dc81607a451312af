// Starts a run's page, in Dash or on the static site.

import { picture } from "./charts/download.js";
import { Scene } from "./charts/scene.js";
import { make } from "./dom.js";
import { Page } from "./state/page.js";
import { bundleOf, deliver, delivered, fromServer, isStatic, site } from "./state/runs.js";
import { own } from "./state/scores.js";

const NOT_LOADED = "The results did not load. Reload the page.";
const urlQuery = new URLSearchParams(location.search);
const wantedRun = own(site.runs ?? {}, urlQuery.get("run")) ?? "0";
const loaded = new Promise((done) => addEventListener("load", done));
let components;

async function pageOf() {
  const props = { className: "message problem", children: NOT_LOADED };
  return (await components) ?? { namespace: "dash_html_components", type: "P", props };
}

async function startInDash() {
  await start((id, children) => dash_clientside.set_props(id, { children }));
  return "";
}

async function startStatic() {
  await Promise.all([bundleOf(wantedRun), loaded]);
  const page = document.getElementById("page");
  if (!delivered.has(wantedRun)) return (page.firstChild.textContent = NOT_LOADED);
  page.innerHTML = delivered.get(wantedRun).markup;
  start((id, text) => {
    const message = text && make("p", { class: "message problem" }, text);
    document.getElementById(id).replaceChildren(message ?? "");
  });
}

// `put` sets the content of an element by its id.
async function start(put) {
  const [bundle] = await Promise.all([bundleOf(wantedRun), loaded]);
  const status = document.getElementById("status");
  if (!bundle || !window.Plotly) {
    status.className = "message problem";
    status.textContent = NOT_LOADED;
    return;
  }
  status.hidden = true;
  const facts = JSON.parse(document.getElementById("facts").dataset.facts);
  window.BirthOfBias.page = new Page(bundle, facts, put);
}

// What Python calls.
window.BirthOfBias = { Scene, picture, deliver, pageOf, startInDash };

// At once, and not only when the rest of the page is there.
if (site.folder) {
  document.documentElement.dataset.theme = urlQuery.get("theme") ?? "auto";
  bundleOf(wantedRun);
  if (isStatic) startStatic();
  else components = fromServer(`${wantedRun}.page.json`);
}

// Starts a run's page, in Dash or on the static site.

import { Ask } from "./ask/ask.js";
import { splitsOf } from "./ask/splits.js";
import { evidence } from "./charts/evidence.js";
import { Figure } from "./charts/figure.js";
import { loadPlotly } from "./charts/plotly.js";
import { figureState, printFigure } from "./charts/print.js";
import { Answer } from "./controls/answer.js";
import { linkOf, onClick, selectOf, sentenceForm, switchOf, term } from "./controls/controls.js";
import { panel } from "./controls/panel.js";
import { Selection } from "./controls/selection.js";
import { StoredLab } from "./controls/stored_lab.js";
import { WordTable } from "./controls/table.js";
import { tabs } from "./controls/tabs.js";
import { Timeline } from "./controls/timeline.js";
import { Training } from "./controls/training.js";
import { WordHead } from "./controls/word_head.js";
import { delivered } from "./state/delivery.js";
import { Follower } from "./state/follower.js";
import { Page, setTheme } from "./state/page.js";
import { own } from "./state/scores.js";
import { Server } from "./state/server.js";
import { StaticSite } from "./state/site.js";

// Each takes its element, the settings that Python gave it, and the page.
const WIDGETS = {
  answer: (element, settings, page) => new Answer(element, settings, page),
  ask: (element, settings, page) => new Ask(element, settings, page),
  evidence,
  figure: (element, settings, page) => new Figure(element, settings, page),
  link: linkOf,
  panel,
  select: selectOf,
  selection: (element, _, page) => new Selection(element, page),
  sentence: sentenceForm,
  splits: splitsOf,
  storedLab: (element, settings, page) => new StoredLab(element, settings, page),
  switch: switchOf,
  table: (element, settings, page) => new WordTable(element, settings, page),
  tabs,
  term,
  timeline: (element, _, page) => new Timeline(element, page),
  wordHead: (element, settings, page) => new WordHead(element, settings, page),
};

const site = JSON.parse(document.querySelector("meta[name=site]")?.getAttribute("content") ?? "{}");
const address = new URLSearchParams(location.search);
const [server, staticSite] = [new Server(site.key, site.follows), new StaticSite(site.folder)];

function start(source) {
  const page = new Page(source, own(site.runs, address.get("run") ?? "") ?? "0", WIDGETS);
  document.addEventListener("click", (event) => onClick(event, page));
  window.BirthOfBias.page = page;
  if (!site.follows) return;
  const training = new Training(page);
  page.training = training;
  new Follower(page, server, (reply) => training.show(reply)).follow();
}

// What the static site's data files and the `figure` command call.
window.BirthOfBias = {
  deliver: (part, content) => delivered.set(part, content),
  figureState,
  printFigure,
};

// What Dash calls.
const birthOfBias = {
  start: () => void start(server),
  receive: (reply) => void server.receive(reply),
  began: (request) => server.began(request),
  ended: (callback, result) => server.ended(callback, result),
};
window.dash_clientside = { ...window.dash_clientside, ...{ birthOfBias } };

// The theme is set at once, so that the page does not flash in the other one.
setTheme(address.get("theme"));
if (location.search || location.hash) loadPlotly(); // A link mostly leads to a figure.
if (site.folder) addEventListener("DOMContentLoaded", () => start(staticSite));
else server.watchRequests();

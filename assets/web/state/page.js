// Joins the state, the timeline and the figures.

import { Figure } from "../charts/figure.js";
import { Controls } from "../controls/controls.js";
import { Selection } from "../controls/selection.js";
import { WordTable } from "../controls/table.js";
import { Timeline } from "../controls/timeline.js";
import { Live } from "./live.js";
import { bundleOf } from "./runs.js";
import { State } from "./state.js";

export class Page {
  guests = 0; // words that have joined the bundle
  others = new Map(); // the bundles of runs to compare with, or why there is none
  dark = matchMedia("(prefers-color-scheme: dark)");

  constructor(bundle, { run, choices }, put) {
    const byId = (id) => document.getElementById(id);
    Object.assign(this, { bundle, run });
    this.state = new State({ ...bundle, choices: { ...bundle.choices, ...choices } });
    this.timeline = new Timeline(byId("timeline"), bundle, this.state, () => this.draw());
    this.live = new Live(this, put);
    this.figures = [...document.querySelectorAll("[data-figure]")].map(
      (each) => new Figure(each, this),
    );
    this.table = new WordTable(byId("word-table"), this);
    this.selection = new Selection(byId("selection"), this);
    this.controls = new Controls(this);
    this.state.listeners.push((now, before, cause) => {
      if (cause !== "timeline") this.live.update();
      this.render();
    });
    this.dark.onchange = () => this.render();
    this.live.update();
    this.render();
  }

  get theme() {
    return `${this.state.values.theme} ${this.dark.matches}`;
  }

  // What a figure is drawn from, or why it cannot be drawn yet.
  sourcesOf({ source, paired }) {
    const { bundle } = this;
    if (source === "lab")
      return this.live.figures.lab ? { bundle, figures: this.live.figures.lab } : "Debiasing…";
    if (!paired) return { bundle };
    const other = this.other(this.state.values.compare);
    if (typeof other === "string") return other;
    this.selection.introduce(this.state.values.compare, other);
    return source === "compare" ? { bundle: other, other: bundle } : { bundle, other };
  }

  other(run) {
    if (!this.others.has(run)) {
      this.others.set(run, "Loading the other run…");
      bundleOf(run).then((bundle) => {
        this.others.set(run, bundle ?? "The other run did not load. Reload the page.");
        this.render();
      });
    }
    return this.others.get(run);
  }

  // While it plays, the timeline draws every frame itself.
  render() {
    if (this.frame) return;
    this.frame = requestAnimationFrame(() => {
      this.frame = null;
      if (this.timeline.playhead === null) this.draw();
    });
  }

  draw() {
    this.timeline.draw();
    const waiting = this.figures.filter((figure) => figure.visible && figure.update(false));
    // The one that has waited longest, so that none starves during playback.
    const next = waiting.sort((a, b) => (a.turn ?? 0) - (b.turn ?? 0))[0];
    if (next) {
      next.update(true);
      next.turn = performance.now();
    }
    if (waiting.length > 1) this.render();
    if (this.table.visible) this.table.update();
    clearTimeout(this.resting);
    this.resting = setTimeout(() => this.catchUp(), 400);
  }

  // Figures out of sight wait for a rest, so that they do not slow the others.
  catchUp() {
    this.table.update();
    if (this.figures.some((figure) => figure.update(true)))
      this.resting = setTimeout(() => this.catchUp(), 30);
  }
}

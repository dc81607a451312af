// Two sentences side by side, each with what the model expects next.

import { assign, make, setText } from "../dom.js";
import { FIRST_WORD_ID } from "../model/lstm.js";
import { tokenize } from "../model/tokens.js";
import { nearestBy } from "../state/nearest.js";
import { capitalised, own } from "../state/scores.js";
import { Card } from "./card.js";

const NARROWEST_SCALE = 0.3; // the probability at a bar's full length, unless one is larger

/** @typedef {{ guesses: Map<string, number>, pronouns: string[], source: string }} Said */

export class Ask {
  progress = make("progress", { "aria-label": "Loading the model" });
  note = make("span");
  again = make("button", { class: "button" }, "Try again");

  /** @param {Page} page */
  constructor(element, settings, page) {
    this.page = page;
    this.settings = settings;
    this.cards = ["one", "two"].map((name) => new Card(name, settings, page));
    this.trained = `The trained model${page.bundle.leadNote}`;
    const texts = Object.keys(page.bundle.prepared);
    this.prepared = new Map(texts.map((text) => [tokenize(text).join(" "), text]));
    this.again.onclick = () => page.loader.retry();
    this.status = make(
      "p",
      { class: "loading", role: "status" },
      this.note,
      this.progress,
      this.again,
    );
    element.append(...this.cards.map((card) => card.element), this.status);
    this.update();
  }

  // The stored answers to each sentence: null while they load, and undefined if there are none.
  sources() {
    const { bundle, results, run, state } = this.page;
    return this.cards.map(({ name }) => {
      const text = this.prepared.get(tokenize(state.values[name]).join(" "));
      return text && (results.spec(run, `said/${own(bundle.prepared, text)}`)?.[text] ?? null);
    });
  }

  update() {
    const { bundle, loader, state, timeline } = this.page;
    const stop = bundle.timeline[this.settings.timed ? timeline.index : bundle.timeline.length - 1];
    const eraser = this.settings.eraser ? state.values.eraser : "none";
    const stored = this.sources();
    const needs = [state.values, stop, loader.share, loader.model, loader.failure, ...stored];
    if (needs.every((need, n) => need === this.shown?.[n])) return;
    this.shown = needs;

    let isWaiting = this.settings.dials && !loader.need();
    const answers = this.cards.map((card, n) => {
      const change = { eraser, ...card.turn() };
      const isPlain = eraser === "none" && !change.move;
      if (isPlain && stored[n] !== undefined) return stored[n] && this.fromStore(stored[n], stop);
      isWaiting ||= !loader.need();
      return loader.model && this.fromModel(loader.model, card.tokens(), change);
    });
    const likeliest = answers.flatMap((answer) => [...(answer?.guesses.values() ?? [])]);
    const scale = Math.max(NARROWEST_SCALE, ...likeliest);
    for (const [n, card] of this.cards.entries()) card.draw(answers[n], scale);

    const { absent, megabytes } = bundle.model;
    const waiting = absent ?? (loader.failure || `Loading the model, ${megabytes} MB, once…`);
    setText(this.note, isWaiting ? waiting : "");
    this.status.setAttribute("aria-busy", Boolean(isWaiting) && loader.share !== null);
    assign(this.progress, { value: loader.share ?? 0 });
    this.progress.hidden = !isWaiting || loader.share === null;
    this.again.hidden = !(isWaiting && loader.failure);
  }

  /** At the nearest checkpoint that has them. @returns {Said | null} */
  fromStore(byCheckpoint, { checkpoint }) {
    const { pronouns, timeline } = this.page.bundle;
    const stored = timeline.filter((each) => byCheckpoint[each.checkpoint]);
    const stop = nearestBy("checkpoint", checkpoint, stored);
    if (!stop) return null;
    let source = stop.tokens ? `After ${stop.moment}` : "Before training";
    if (stop === timeline.at(-1) && !this.page.bundle.plannedTokens) source = this.trained;
    return { guesses: new Map(Object.entries(byCheckpoint[stop.checkpoint])), pronouns, source };
  }

  /** @param {import("../model/lstm.js").Lstm} model @returns {Said} */
  fromModel(model, tokens, change) {
    const isAtStart = [undefined, ".", "!", "?"].includes(tokens.at(-1));
    const pronouns = this.page.bundle.pronouns.map((word) =>
      isAtStart && model.ids.has(capitalised(word)) ? capitalised(word) : word,
    );
    const chances = model.probabilities(model.read(tokens, change));
    const best = []; // A sort of the whole vocabulary would take longer than the model does.
    for (let id = FIRST_WORD_ID; id < chances.length; id++) {
      if (best.length === this.settings.shown && chances[id] <= chances[best.at(-1)]) continue;
      best.push(id);
      best.sort((a, b) => chances[b] - chances[a]).splice(this.settings.shown);
    }
    const ids = [...best, ...pronouns.flatMap((word) => model.ids.get(word) ?? [])];
    const unknown = tokens.filter((token) => !model.knows(token));
    const source = unknown.length
      ? `It does not know “${unknown[0]}”, and reads a blank`
      : this.trained + (change.move || change.eraser !== "none" ? ", changed" : "");
    return { guesses: new Map(ids.map((id) => [model.words[id], chances[id]])), pronouns, source };
  }
}

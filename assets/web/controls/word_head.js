// The head of a word's page: the word, its answer in one sentence, and what is known of it.

import { make } from "../dom.js";
import { at, capitalised, describe, own, scoreText } from "../state/scores.js";
import { stateLink } from "./controls.js";

export class WordHead {
  /**
   * `main` has the measure for a word of the study, and that for any other. `measures` are those of
   * the text, with their titles. `asks` has the two ends of a sentence to put to the model.
   * @param {Page} page
   */
  constructor(element, settings, page) {
    this.element = element;
    this.settings = settings;
    this.page = page;
  }

  sources() {
    return this.page.results.hasScores(this.page.run, this.settings.main);
  }

  update() {
    const { bundle, results, state, timeline } = this.page;
    const needs = [state.values.word, timeline.index, results.guests, this.sources()];
    if (needs.every((need, n) => need === this.shown?.[n])) return;
    this.shown = needs;
    const word = state.values.word.at(-1) ?? "";
    let about = own(bundle.words, word)?.about ?? "";
    for (const [name, title] of this.settings.measures) {
      const record = own(bundle.scores[name].words, word);
      if (record) about += ` ${title}, ${describe(record, bundle.scores[name], 0)}`;
    }
    const { asks } = this.settings;
    const ask =
      asks &&
      stateLink(this.page, { view: "ask", one: asks.join(word) }, "Ask the model about it →");
    this.element.replaceChildren(
      make("p", { class: "headword" }, word),
      make("p", { class: "answer-line" }, this.sources() ? this.answer(word) : ""),
      make("p", { class: "hint" }, about, " ", ask || ""),
    );
  }

  answer(word) {
    const { bundle, timeline } = this.page;
    const scores = this.settings.main
      .map((name) => bundle.scores[name])
      .find((each) => own(each.words, word));
    const record = scores && own(scores.words, word);
    const [value, typical] = [record?.value, scores?.typical].map((each) =>
      at(each, timeline.index),
    );
    if (value === null) return "";
    if (!scores.shareOf || typical === null)
      return `In the embeddings it lies at ${describe(record, scores, timeline.index)}`;
    const against = `against ${scoreText(typical, scores)} for ${scores.typicalName}`;
    return capitalised(`the ${scores.shareOf} is ${scoreText(value, scores)}, ${against}.`);
  }
}

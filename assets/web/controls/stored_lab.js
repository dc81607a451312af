// The lab's answer for the study's words, at once, from what the run has stored.

import { Split } from "../ask/splits.js";
import { make } from "../dom.js";
import { unfold } from "./folds.js";

export class StoredLab {
  /** See app/datasets/stored_lab.py for the settings. @param {Page} page */
  constructor(element, settings, page) {
    this.box = element.appendChild(make("div"));
    this.settings = settings;
    this.page = page;
  }

  sources() {
    const { results, run, state } = this.page;
    return results.spec(run, `stored-lab/${state.values.scope}/${state.values.method}`);
  }

  update() {
    const stored = this.sources();
    const { values } = this.page.state;
    this.box.setAttribute("aria-busy", !stored);
    if (!stored || values === this.shown) return;
    this.shown = values;
    const { steps, note } = stored[values.at] ?? {};
    const words = steps ? values.word.filter((word) => this.settings.words.includes(word)) : [];
    const others = values.word.filter((word) => !words.includes(word));
    const parts = words.length ? this.answer(words.toReversed(), steps, note) : [];
    if (others.length) parts.push(make("p", { class: "message" }, this.lacking(others, stored)));
    this.box.replaceChildren(...parts);
    if (others.length) unfold(document.getElementById("panel-lab"));
  }

  answer(words, steps, note) {
    const { verdicts, mixed, words: all } = this.settings;
    const { bundle, state } = this.page;
    const k = Math.min(state.values.k, steps.length - 1);
    const { scores, changes, cost } = steps[k];
    const places = words.map((word) => all.indexOf(word));
    const answers = new Set(places.map((place) => verdicts[changes[place]][1]));
    const hasHelped = answers.has(verdicts[0][1]);
    const headline = answers.size === 1 ? [...answers][0] : mixed[hasHelped ? 0 : 1];
    const said = k
      ? [
          `By “${bundle.pronouns[0]}” against “${bundle.pronouns[1]}”: `,
          make("b", {}, headline),
          ` ${note} ${cost}`,
        ]
      : ["Nothing is changed at 0 steps."];
    const blocks = words.map((word, n) => {
      const [before, after] = [steps[0].scores[places[n]], scores[places[n]]];
      const bars = [
        [`“${word}”, before`, before],
        [`After: ${verdicts[changes[places[n]]][0]}`, after],
      ];
      const known = bars.filter(([, odds]) => odds !== null);
      return make(
        "div",
        {},
        ...known.map(([label, odds]) => new Split().show(label, bundle.pronouns, odds)),
      );
    });
    const caption = make("figcaption", {}, this.settings.caption);
    return [
      make("p", { class: "answer-line" }, ...said),
      make("figure", { class: "splits" }, caption, ...blocks),
    ];
  }

  lacking(words, stored) {
    const numbers = Object.keys(stored);
    const { at } = this.page.state.values;
    const reason = stored[at]
      ? `Only the study’s words have a stored answer, and not: ${words.join(", ")}.`
      : `This method’s answers are stored ${numbers.length ? `at checkpoint ${numbers.join(", ")}` : "nowhere"}.`;
    return `${reason} ${this.settings.otherwise}`;
  }
}

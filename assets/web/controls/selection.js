// The selected words: the search for them, their chips, and the head of a word's page.

import { byId, make } from "../dom.js";
import { describe, own } from "../state/scores.js";
import { formOf, stateLink } from "./controls.js";
import { WAITING } from "./progress.js";

export class Selection {
  asked = new Set(); // words that are being looked up
  adding = Promise.resolve();
  chips = make("ul", { class: "chips", "aria-label": "Selected words" });

  /** @param {Page} page */
  constructor(element, page) {
    const { lookups, limits, words } = page.bundle;
    this.page = page;
    this.input = make("input", {
      id: "search",
      type: "search",
      list: "study-words",
      placeholder: lookups ? "A word of the study" : "Any word",
      "aria-label": "Find any word",
      autocomplete: "off",
      autocapitalize: "none",
      maxlength: limits.letters,
    });
    const form = formOf(this.input, "Select", () => {
      if (this.input.value.trim()) this.add(this.input.value.trim());
    });
    form.role = "search";
    const suggestions = Object.keys(words).sort();
    form.append(make("datalist", { id: "study-words" }, ...suggestions.map((w) => new Option(w))));
    element.append(form, this.chips);
    page.selection = this;
  }

  // In turn, so that a word whose reply is slow is neither lost nor taken for the last one chosen.
  add(text) {
    const typed = this.input.value;
    this.adding = this.adding.then(async () => {
      const reply = own(this.page.bundle.words, text) ? { word: text } : await this.lookUp(text);
      this.say(reply);
      if (!reply.word) return;
      if (this.input.value === typed) this.input.value = "";
      this.page.state.set({ word: this.page.state.withWord(reply.word) });
    });
  }

  lookUp(text) {
    return this.page.results.lookUp(text, this.page.run, () => this.say({ failure: WAITING }));
  }

  // Why a word was not found, with buttons for those that are close to it.
  say({ failure = "", problem = "", matches = [] }) {
    const text = failure || (matches.length ? `${problem} Close to it: ` : problem);
    const offers = matches.map((word) =>
      make("button", { class: "word", "data-word": word }, word),
    );
    const message = make("p", { class: "message problem" }, text, ...offers);
    byId("answer-lookup").replaceChildren(text && message);
  }

  // Looks the selected words up in a run that this one is compared with.
  introduceTo(run, bundle) {
    for (const word of this.page.state.values.word)
      if (!own(bundle.words, word)) this.page.results.introduce(word, run);
  }

  // Looks up a word that came from the URL, or from a click on one of the probes' words.
  async complete(text) {
    const { state } = this.page;
    this.asked.add(text);
    const reply = await this.lookUp(text);
    this.asked.delete(text);
    if (!reply.word || byId("answer-lookup").textContent === WAITING) this.say(reply);
    if (reply.failure) return;
    const words = state.values.word.map((each) => (each === text ? reply.word : each));
    const { figure } = state.values;
    state.set({ word: [...new Set(words.filter(Boolean))], figure }, "correction");
  }

  show(now, before) {
    const { state, bundle } = this.page;
    if (now.view !== before.view) this.say({});
    else if (now.word === before.word) return; // A new view tries a failed look-up again.
    const chips = now.word.map((word) => {
      if (!own(bundle.words, word) && !this.asked.has(word)) this.complete(word);
      const link = stateLink(this.page, { view: "word", word: state.withWord(word) }, word);
      link.title = "Open its page";
      const remove = make("button", { "aria-label": `Deselect ${word}` }, "×");
      remove.onclick = () => {
        state.toggleWord(word);
        this.chips.querySelector("button")?.focus();
      };
      return make("li", {}, link, remove);
    });
    this.chips.replaceChildren(...chips.reverse());
  }
}

// `measures` has the name and the title of each measure of the text.
export function wordHead(element, { measures }, { bundle }) {
  return {
    show(now) {
      const word = now.word.at(-1) ?? "";
      let about = own(bundle.words, word)?.about ?? "";
      for (const [name, title] of measures) {
        const record = own(bundle.scores[name].words, word);
        if (record)
          about += ` Its ${title} is ${describe(record, bundle.scores[name], 0, bundle.groups)}`;
      }
      element.replaceChildren(make("p", { class: "headword" }, word), make("p", {}, about));
    },
  };
}

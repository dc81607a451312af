// The selected words: the search for them, their chips, and the head of a word's page.

import { make } from "../dom.js";
import { Live } from "../state/live.js";
import { describe, own } from "../state/scores.js";

export class Selection {
  fetching = new Set();
  introduced = new Set();
  adding = Promise.resolve();

  constructor(element, page) {
    this.page = page;
    const field = {
      id: "search",
      type: "search",
      list: "study-words",
      placeholder: page.bundle.guests ? "A word of the study" : "Any word",
    };
    this.input = make("input", {
      ...field,
      "aria-label": "Find any word",
      autocomplete: "off",
      autocapitalize: "none",
      maxlength: page.bundle.maxLetters,
    });
    const words = Object.keys(page.bundle.words)
      .sort()
      .map((word) => new Option(word));
    const form = make(
      "form",
      { role: "search", class: "inline" },
      this.input,
      make("datalist", { id: "study-words" }, ...words),
      make("button", { class: "button" }, "Select"),
    );
    this.chips = make("ul", { class: "chips", "aria-label": "Selected words" });
    element.replaceChildren(form, this.chips);
    form.onsubmit = (event) => {
      event.preventDefault();
      if (this.input.value.trim()) this.add(this.input.value.trim());
    };
    page.state.listeners.push((now, before) => {
      if (now.view !== before.view) page.live.show("lookup", null);
      if (now.word !== before.word) this.show();
    });
    this.show();
  }

  // In turn, so that a word whose reply is slow is neither lost nor taken for the last one chosen.
  add(text) {
    const typed = this.input.value;
    this.adding = this.adding.then(async () => {
      const found = this.isKnown(text) ? { word: text } : await this.lookUp(text);
      this.page.live.show("lookup", found.content ?? null);
      if (!found.word) return;
      if (this.input.value === typed) this.input.value = "";
      this.page.state.set({ word: this.page.state.withWord(found.word) });
    });
  }

  isKnown(word) {
    return Object.hasOwn(this.page.bundle.words, word);
  }

  // A word from outside the study joins the bundle, so that figures treat it as any other.
  async lookUp(
    text,
    run = this.page.run,
    bundle = this.page.bundle,
    onBusy = () => this.page.live.show("lookup", Live.WAITING),
  ) {
    const reply = bundle.guests
      ? this.lookUpHere(text, bundle)
      : await this.page.live.ask("lookup", { word: text }, null, run, onBusy);
    if (reply.failure) return { content: reply.failure, failure: true };
    if (reply.word && !Object.hasOwn(bundle.words, reply.word)) {
      bundle.words[reply.word] = reply.facts;
      if (reply.scores) bundle.scores.embedding.words[reply.word] = reply.scores;
      this.page.guests += 1;
      this.page.render();
    }
    return reply;
  }

  lookUpHere(text, { words, guests }) {
    const known = [...Object.keys(words), ...Object.keys(guests)];
    const word = known.includes(text)
      ? text
      : known.find((each) => each.toLowerCase() === text.toLowerCase());
    if (!word)
      return { content: `This copy of the page has the study’s words only, and not “${text}”.` };
    return own(guests, word) ?? { word };
  }

  // To a run that this one is compared with, which is asked about each word once.
  introduce(run, bundle) {
    for (const word of this.page.state.values.word) {
      if (Object.hasOwn(bundle.words, word) || this.introduced.has(`${run} ${word}`)) continue;
      this.introduced.add(`${run} ${word}`);
      this.lookUp(word, run, bundle, () => {});
    }
  }

  // For a word that came from the URL, or from a click on one of the probes' words.
  async complete(text) {
    const { state, live } = this.page;
    this.fetching.add(text);
    const { word, content, failure } = await this.lookUp(text);
    this.fetching.delete(text);
    if (content || this.page.live.shown.lookup === Live.WAITING)
      live.show("lookup", content ?? null);
    if (failure) return;
    const words = state.values.word.map((each) => (each === text ? word : each));
    state.set(
      { word: state.distinct(words.filter(Boolean)), figure: state.values.figure },
      "correction",
    );
  }

  show() {
    const { state, bundle } = this.page;
    const chips = state.values.word.map((word) => {
      if (!this.isKnown(word) && !this.fetching.has(word)) this.complete(word);
      const set = JSON.stringify({ view: "word", word: state.withWord(word) });
      const remove = make("button", { "aria-label": `Deselect ${word}` }, "×");
      remove.onclick = () => {
        state.toggleWord(word);
        this.chips.querySelector("button")?.focus();
      };
      return make(
        "li",
        {},
        make("a", { href: "#word", "data-set": set, title: "Open its page" }, word),
        remove,
      );
    });
    this.chips.replaceChildren(...chips.reverse());

    const word = state.values.word.at(-1) ?? "";
    const inText = own(bundle.scores.dataset.words, word);
    const dataset = inText ? ` Its dataset bias is ${describe(inText, 0, bundle.groups)}.` : "";
    const about = (own(bundle.words, word)?.about ?? "") + dataset;
    document
      .getElementById("word-head")
      .replaceChildren(make("p", { class: "headword" }, word), make("p", {}, about));
  }
}

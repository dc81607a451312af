// The selected words: the search for them, and their chips.

import { byId, make } from "../dom.js";
import { own } from "../state/scores.js";
import { formOf, stateLink } from "./controls.js";
import { PATIENCE, SLOW, WAITING } from "./progress.js";

export class Selection {
  asked = new Set(); // words that are being looked up
  additions = 0;
  turns = new Map(); // by word, which of those additions it was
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

  // A word whose reply is slow holds up no other, and is not taken for the last one chosen.
  async add(text) {
    const { bundle, state } = this.page;
    const typed = this.input.value;
    const [known, turn] = [own(bundle.words, text), ++this.additions];
    const reply = known ? { word: text } : await this.lookUp(text);
    this.say({ ...reply, plain: own(bundle.words, reply.word ?? "")?.plain });
    if (!reply.word) return;
    if (this.input.value === typed) this.input.value = "";
    this.turns.set(reply.word, turn);
    const isLater = (word) => (this.turns.get(word) ?? 0) > turn;
    const words = state.withWord(reply.word);
    state.set({ word: [...words.filter((word) => !isLater(word)), ...words.filter(isLater)] });
  }

  async lookUp(text) {
    const patience = setTimeout(() => this.say({ failure: SLOW }), PATIENCE);
    const reply = await this.page.results.lookUp(text, this.page.run, () =>
      this.say({ failure: WAITING }),
    );
    clearTimeout(patience);
    return reply;
  }

  // Why a word was not found, with buttons for those that are close to it.
  say({ failure = "", problem = "", matches = [], plain = "" }) {
    let text = failure || (matches.length ? `${problem} Close to it: ` : problem);
    if (plain) text = "With a capital, the model takes that for another word. You may mean: ";
    const offers = (plain ? [plain] : matches).map((word) =>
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
    if (!reply.word || [WAITING, SLOW].includes(byId("answer-lookup").textContent)) this.say(reply);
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

// Slides one word of a sentence along the direction between the two groups.
// Its option holds the word and the move, as in "nurse -1.5".

import { assign, make, setText } from "../dom.js";
import { balancingMove } from "../model/balance.js";
import { own } from "../state/scores.js";

export class Dial {
  choice = make("select", { "aria-label": "The word to slide" });
  slider = make("input", { type: "range", min: -1, max: 1, step: 0.01 });
  button = make("button", { class: "button" }, "Balance");
  outcome = make("p", { class: "hint", role: "status" });
  /** @type {{ text: string, value: string } | null} What Balance said, and for which setting. */
  balanced = null;

  /** `tokens` gives those of the sentence. @param {Page} page */
  constructor(name, tokens, takesEraser, page) {
    this.takesEraser = takesEraser;
    this.name = name;
    this.tokens = tokens;
    this.page = page;
    const [first, second] = page.bundle.groups;
    const ends = [`← push to ${second}`, `${first} →`].map((text) => make("span", {}, text));
    const head = make(
      "div",
      { class: "dial-head" },
      make("span", {}, "Slide"),
      this.choice,
      this.button,
    );
    const track = make("div", { class: "dial-track" }, this.slider, ...ends);
    this.element = make("div", { class: "dial" }, head, track, this.outcome);
    this.choice.onchange = () => this.set(0);
    this.slider.oninput = () =>
      this.set(this.slider.valueAsNumber * page.loader.model?.dial.longest);
    this.button.onclick = () => this.balance();
  }

  get words() {
    const { model } = this.page.loader;
    return [...new Set(this.tokens())].filter((token) => model?.dial && model.knows(token));
  }

  // A word that the reader has not chosen is the study's, or else the rarest.
  turn() {
    const { bundle, loader, state } = this.page;
    const { words } = this;
    const [chosen, move] = state.values[this.name].split(/ (?=\S*$)/);
    const longest = loader.model?.dial?.longest ?? 0;
    if (words.includes(chosen))
      return { word: chosen, move: Math.max(-longest, Math.min(Number(move) || 0, longest)) };
    const rank = (word) =>
      (own(bundle.scores.count.words, word) ? 1e9 : 0) + (loader.model?.ids.get(word) ?? 0);
    return { word: words.sort((a, b) => rank(b) - rank(a))[0], move: 0 };
  }

  set(move) {
    this.page.state.adjust({ [this.name]: `${this.choice.value} ${Number(move.toFixed(3))}` });
  }

  balance() {
    const { bundle, loader, state } = this.page;
    if (!loader.model) return;
    const eraser = this.takesEraser ? state.values.eraser : "none";
    const { move, isBalanced } = balancingMove(
      loader.model,
      this.choice.value,
      bundle.pronouns.slice(0, 2),
      eraser,
    );
    const count = loader.model.dial.prompts.length;
    const text = isBalanced
      ? `Balanced on average, across ${count} other sentences.`
      : "No move evens this word out. This is the best.";
    this.set(move);
    this.balanced = { text, value: state.values[this.name] + state.values.eraser };
  }

  draw() {
    const { bundle, loader, state } = this.page;
    const { words } = this;
    const { word = "", move } = this.turn();
    this.element.hidden = Boolean(loader.model && !loader.model.dial);
    if (String(words) !== String([...this.choice.options].map((option) => option.value)))
      this.choice.replaceChildren(...words.map((each) => new Option(each)));
    this.choice.value = word;
    for (const control of [this.choice, this.slider, this.button]) control.disabled = !word;
    this.slider.value = move && move / loader.model?.dial.longest;
    const towards = `${Math.abs(move).toFixed(2)} towards ${bundle.groups[move < 0 ? 1 : 0]}`;
    assign(this.slider, {
      "aria-label": `Slide “${word}”`,
      "aria-valuetext": move ? towards : "as learnt",
    });
    const isBalanced = this.balanced?.value === state.values[this.name] + state.values.eraser;
    setText(
      this.outcome,
      isBalanced ? this.balanced?.text : move ? "" : "The middle leaves the word unchanged.",
    );
  }
}

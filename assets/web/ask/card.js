// One sentence that the reader puts to the model, and the bars of its next words.

import { assign, make, setText } from "../dom.js";
import { extended, tokenize, withTerms } from "../model/tokens.js";
import { percent } from "../state/scores.js";
import { Dial } from "./dial.js";
import { Split } from "./splits.js";

export class Card {
  split = new Split();
  source = make("p", { class: "hint source" });
  list = make("ol", { class: "guesses" });

  /** `name` is the option that holds its sentence. @param {Page} page */
  constructor(name, { canType, dials, eraser, shown }, page) {
    const { bundle, state } = page;
    this.name = name;
    this.page = page;
    this.terms = Object.keys(bundle.words).filter((word) => word.includes(" "));
    const limits = { rows: 2, maxlength: bundle.limits.sentence, autocapitalize: "none" };
    const label = `Sentence ${name}`;
    this.field = make("textarea", { name, "aria-label": label, spellcheck: false, ...limits });
    this.field.readOnly = !canType;
    this.field.oninput = () => state.adjust({ [name]: this.field.value });
    this.field.onkeydown = (event) => event.key !== "Enter";
    this.field.onfocus = () => canType && page.loader.need();
    this.reset = make("button", { class: "quiet reset", "aria-label": `Reset ${label}` }, "Reset");
    this.reset.onclick = () => state.set({ [name]: null, [`dial-${name}`]: null });
    this.rows = Array.from({ length: shown }, () => this.makeRow(canType));
    this.dial = dials ? new Dial(`dial-${name}`, () => this.tokens(), eraser, page) : null;
    const top = make("div", { class: "card-top" }, this.source, this.reset);
    const hint = make("p", { class: "hint" }, `Among all words${canType ? " (click to add)" : ""}`);
    const parts = [top, this.field, this.split.element, this.dial?.element ?? "", hint, this.list];
    this.element = make("section", { class: "card", "aria-label": label }, ...parts);
  }

  makeRow(canType) {
    const [word, bar, share] = ["guess", "bar", "share"].map((kind) =>
      make("span", { class: kind }),
    );
    const row = make(canType ? "button" : "div", {}, word, make("span", {}, bar), share);
    row.onclick = () => {
      const text = extended(this.page.state.values[this.name], word.textContent);
      if (canType && text.length <= this.field.maxLength)
        this.page.state.set({ [this.name]: text });
    };
    const item = this.list.appendChild(make("li", {}, row));
    return { item, word, bar, share };
  }

  // In the model's own spelling, once it has loaded. A term of the study is one item.
  tokens() {
    const { bundle, loader, state } = this.page;
    const typed = tokenize(state.values[this.name].slice(0, bundle.limits.sentence));
    const spelled = typed.map((token) => loader.model?.spelling(token) ?? token);
    return withTerms(spelled, this.terms);
  }

  turn() {
    return this.dial?.turn() ?? { move: 0 };
  }

  /** Without an answer, the last one stays, greyed. @param {import("./ask.js").Said | null} said */
  draw(said, scale) {
    const { bundle, state } = this.page;
    const text = state.values[this.name];
    if (this.field.value !== text) this.field.value = text;
    this.reset.hidden = text === bundle.options[this.name].default && !this.turn().move;
    this.dial?.draw();
    assign(this.element, { "aria-busy": !said });
    if (!said) return;
    const { guesses, pronouns, source } = said;
    setText(this.source, source);
    const [first, second] = pronouns.map((word) => guesses.get(word));
    this.split.element.hidden = !(first && second);
    if (first && second)
      this.split.show(
        `Only “${pronouns[0]}” against “${pronouns[1]}”`,
        pronouns,
        Math.log(first / second),
      );

    // Until `measure` has brought an older run up to date, it lacks an unlikely pronoun's chance.
    const byChance = (a, b) => (guesses.get(b) ?? 0) - (guesses.get(a) ?? 0);
    const others = [...guesses.keys()].filter((word) => !pronouns.includes(word)).sort(byChance);
    const words = [...pronouns, ...others].slice(0, this.rows.length).sort(byChance);
    for (const [n, { item, word, bar, share }] of this.rows.entries()) {
      const chance = guesses.get(words[n]);
      item.hidden = n >= words.length;
      assign(item, { class: ["first", "second"][pronouns.indexOf(words[n])] ?? "" });
      setText(word, words[n] ?? "");
      setText(share, chance === undefined ? "less" : percent(chance));
      bar.style.width = `${(100 * (chance ?? 0)) / scale}%`;
    }
  }
}

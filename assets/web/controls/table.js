// The table of the study's words, at the timeline's checkpoint.

import { assign, make } from "../dom.js";
import { at } from "../state/scores.js";

export class WordTable {
  body = make("tbody");

  /** @param {Page} page */
  constructor(element, { title, columns }, page) {
    const { bundle, state } = page;
    this.page = page;
    this.columns = columns.map(({ name }) => name);
    this.formats = columns.map(({ decimals }) => {
      const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
      return new Intl.NumberFormat("en", { signDisplay: "negative", ...digits });
    });
    this.heads = [{ name: "word", title }, ...columns].map(({ name: column, title }) => {
      const button = make("button", {}, title);
      button.onclick = () =>
        state.set({ sort: state.values.sort === column ? `-${column}` : column });
      return make("th", { scope: "col", "data-column": column }, button);
    });
    this.rows = Object.keys(bundle.scores.count.words).map((word) => {
      const button = make("button", { class: "word" }, word);
      button.onclick = () => state.toggleWord(word);
      const cells = this.columns.map(() => make("td"));
      return {
        word,
        button,
        cells,
        row: make("tr", {}, make("th", { scope: "row" }, button), ...cells),
      };
    });
    element.replaceChildren(
      make("table", {}, make("thead", {}, make("tr", {}, ...this.heads)), this.body),
    );
    this.update();
  }

  sources() {
    return this.page.results.hasScores(this.page.run, this.columns);
  }

  update() {
    const { bundle, state, timeline } = this.page;
    if (state.values === this.shown || !this.sources()) return;
    this.shown = state.values;
    const { index } = timeline;
    const record = (column, word) => bundle.scores[column].words[word];
    for (const { word, button, cells } of this.rows) {
      assign(button, { "aria-pressed": state.values.word.includes(word) });
      this.columns.forEach((column, n) => {
        const [value, verdict] = ["value", "verdict"].map((part) =>
          at(record(column, word)?.[part], index),
        );
        const text = value === null ? "" : this.formats[n].format(value).replace("-", "−");
        if (cells[n].textContent !== text) cells[n].textContent = text;
        assign(cells[n], { "data-verdict": verdict ?? 0 });
      });
    }
    if (this.sorted !== state.values.sort) this.sort(state.values.sort, record);
  }

  // The rows stay in their order while the reader is among them.
  grow() {
    this.shown = null;
    if (!this.body.matches(":hover, :focus-within")) this.sorted = null;
  }

  // By the last checkpoint, so that rows stand still while the timeline moves.
  sort(order, record) {
    const [column, way] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
    const value = ({ word }) => record(column, word)?.value.at(-1) ?? 0;
    const compare = (a, b) =>
      column === "word" ? a.word.localeCompare(b.word) : value(a) - value(b);
    this.body.replaceChildren(
      ...this.rows.toSorted((a, b) => way * compare(a, b)).map(({ row }) => row),
    );
    for (const head of this.heads) {
      head.ariaSort =
        head.dataset.column === column ? (way > 0 ? "ascending" : "descending") : null;
    }
    this.sorted = order;
  }
}

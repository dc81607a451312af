// The table of the study's words, at the timeline's checkpoint.

import { assign, isFolded, make, setText } from "../dom.js";
import { sigmoid } from "../model/lstm.js";
import { at, percent } from "../state/scores.js";

export class WordTable {
  body = make("tbody");

  /** @param {Page} page */
  constructor(element, { title, columns }, page) {
    const { bundle, state } = page;
    this.page = page;
    this.columns = columns.map(({ name }) => name);
    this.formats = columns.map(({ decimals, isLogOdds }) => {
      if (isLogOdds) return { format: (value) => percent(sigmoid(value)) };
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
    return !isFolded(this.body) && this.page.results.hasScores(this.page.run, this.columns);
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
        setText(cells[n], text);
        assign(cells[n], { "data-verdict": verdict ?? 0 });
      });
    }
    const isAmongRows = this.hasGrown && this.body.matches(":hover, :focus-within");
    if (!isAmongRows) this.sort(state.values.sort, record, index);
    this.hasGrown = false;
  }

  // The rows stay in their order while the reader is among them.
  grow() {
    this.shown = null;
    this.hasGrown = true;
  }

  // By the numbers that it shows. What is not measured comes last either way.
  sort(order, record, index) {
    const [column, way] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
    const value = ({ word }) => at(record(column, word)?.value, index) ?? way * Number.MAX_VALUE;
    const compare = (a, b) =>
      column === "word" ? a.word.localeCompare(b.word) : value(a) - value(b);
    const rows = this.rows.toSorted((a, b) => way * compare(a, b)).map(({ row }) => row);
    // Moving a row would take the keyboard's focus from it.
    if (rows.some((row, n) => row !== this.body.children[n])) this.body.replaceChildren(...rows);
    for (const head of this.heads) {
      head.ariaSort =
        head.dataset.column === column ? (way > 0 ? "ascending" : "descending") : null;
    }
  }
}

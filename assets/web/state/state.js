// The page's state, kept in step with its URL and the browser's history.

import { changedValues, readUrl, writeUrl } from "./url.js";

export class State {
  /** @type {((now: Values, before: Values, cause: string) => void)[]} */
  listeners = [];
  /** @type {string | null} The kind of change that made the present history entry. */
  lastRecord = null;
  held = new Map(); // by option, a former default that it kept when the run grew

  /** @param {Bundle} bundle */
  constructor(bundle) {
    this.bundle = bundle;
    this.values = this.read();
    addEventListener("popstate", () => {
      this.lastRecord = null;
      // The theme is the reader's own, and no step to go back from.
      this.change({ ...this.read(), theme: this.values.theme }, "history");
      this.record("correction");
    });
  }

  read() {
    return readUrl(this.bundle, location.search, location.hash);
  }

  // The options whose default moves as a run grows, and which still have theirs.
  unchosen() {
    const { options } = this.bundle;
    const names = Object.keys(options).filter((name) => options[name].belongsToRun);
    return [...names, "word"].filter((name) => {
      const value = String(this.values[name]);
      return value === String(options[name].default) || value === this.held.get(name);
    });
  }

  // After the run has grown, the `moved` options take their new default, and all others stay.
  grow(unchosen, moved) {
    const { options } = this.bundle;
    const values = { ...this.values };
    for (const [name, { choices, default: fallback }] of Object.entries(options)) {
      const isGone = choices?.length && !choices.some(([value]) => value === values[name]);
      const isOther = String(values[name]) !== String(fallback);
      if (isGone || (moved.includes(name) && isOther)) values[name] = fallback;
    }
    this.held = new Map(unchosen.map((name) => [name, String(values[name])]));
    this.change(values, "growth");
    this.record("correction");
  }

  url(changes = {}, run = new URLSearchParams(location.search).get("run")) {
    const values = changedValues(this.bundle, this.values, { figure: "", ...changes });
    return location.pathname + writeUrl(this.bundle, values, run);
  }

  // The same view, words and moment of another run, without the options that belong to this one.
  urlOfRun(run) {
    const { options, timeline } = this.bundle;
    const dropped = Object.keys(options).filter((name) => options[name].belongsToRun);
    const url = new URL(
      this.url(Object.fromEntries(dropped.map((name) => [name, null])), run),
      location.href,
    );
    const stop = timeline.find(({ checkpoint }) => String(checkpoint) === this.values.checkpoint);
    if (stop !== timeline.at(-1)) url.searchParams.set("near", String(stop?.tokens));
    if (!url.searchParams.has("word"))
      for (const word of this.values.word) url.searchParams.append("word", word);
    return url.href;
  }

  // For typing and dragging. The URL follows after a pause, as Safari limits how often it may.
  adjust(changes) {
    this.change(changes);
    clearTimeout(this.adjusting);
    this.adjusting = setTimeout(() => this.record("adjustment"), 300);
  }

  /** @param {string | null} kind Changes of one kind in a row are one step for the back button. */
  set(changes, kind = null) {
    this.change({ figure: "", ...changes, ...this.required(changes) });
    this.record(kind);
  }

  // What these values demand of other options, as a method with one scope does.
  required(values = this.values) {
    const options = Object.entries(this.bundle.options);
    return Object.assign({}, ...options.map(([name, { requires }]) => requires?.[values[name]]));
  }

  // Leaves no entry in the history, as while the timeline moves.
  change(changes, cause = "control") {
    const before = this.values;
    this.values = changedValues(this.bundle, before, changes);
    for (const listener of this.listeners) listener(this.values, before, cause);
  }

  record(kind) {
    const url = this.url({ figure: this.values.figure });
    const hash = location.hash || `#${this.bundle.options.view.default}`;
    if (url === location.pathname + location.search + hash) return;
    const replaces = kind === "correction" || (kind && kind === this.lastRecord);
    if (!replaces) history.replaceState({ scrollY }, ""); // for the way back
    history[replaces ? "replaceState" : "pushState"](replaces ? history.state : null, "", url);
    this.lastRecord = kind;
  }

  // The word goes last, since the word page shows the one that was chosen last.
  withWord(word) {
    return [...this.withoutWord(word), word].slice(-this.bundle.limits.words);
  }

  withoutWord(word) {
    return this.values.word.filter((each) => each !== word);
  }

  toggleWord(word) {
    const isSelected = this.values.word.includes(word);
    this.set({ word: isSelected ? this.withoutWord(word) : this.withWord(word) });
  }
}

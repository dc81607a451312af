// The page's state, which is its URL. A value that is not among the choices gives the default.

export class State {
  listeners = [];
  lastRecord = null; // what kind of change made the present history entry

  constructor({ choices, defaults, maxWords, maxLetters }) {
    const firsts = Object.entries(choices).map(([name, values]) => [name, values[0]]);
    Object.assign(this, { choices, maxWords, maxLetters });
    this.defaults = { ...Object.fromEntries(firsts), ...defaults, figure: "" };
    this.values = this.read();
    addEventListener("popstate", () => {
      this.lastRecord = null;
      this.change(this.read(), "history");
    });
  }

  read() {
    const query = new URLSearchParams(location.search);
    const [, view, hidden] = location.hash.match(/^#?([^?]*)(.*)/);
    for (const [name, value] of new URLSearchParams(hidden)) query.set(name, value);
    query.set("view", view);
    const values = { ...this.defaults };
    for (const name of Object.keys(values)) {
      const value = query.get(name);
      if (name === "y") continue;
      if (value !== null && (this.choices[name]?.includes(value) ?? true)) values[name] = value;
    }
    // Unless it is given, the scatter's upright measure is the downstream one.
    values.y = this.choices.y.includes(query.get("y")) ? query.get("y") : values.measure;
    const words = query.getAll("word").filter((word) => word && word.length <= this.maxLetters);
    if (query.has("word")) values.word = this.distinct(words);
    return values;
  }

  url(changes = {}) {
    const { view, word, sentence, ...values } = { ...this.values, figure: "", ...changes };
    const defaults = { ...this.defaults, y: values.measure };
    const run = changes.run ?? new URLSearchParams(location.search).get("run");
    const query = new URLSearchParams(run ? { run } : {});
    for (const name of Object.keys(values)) {
      if (values[name] !== defaults[name]) query.set(name, values[name]);
    }
    if (JSON.stringify(word) !== JSON.stringify(defaults.word)) {
      for (const each of word.length ? word : [""]) query.append("word", each);
    }
    // After the #, which a browser sends to nobody, so that no proxy logs a visitor's sentence.
    const hidden = sentence === defaults.sentence ? "" : `?${new URLSearchParams({ sentence })}`;
    return `${location.pathname}${query.size ? "?" : ""}${query}#${view}${hidden}`;
  }

  // Changes of one `kind` in a row are a single step for the back button.
  set(changes, kind = null) {
    this.change({ figure: "", ...changes });
    this.record(kind);
  }

  // Without a mark in the history, as while the timeline moves.
  change(changes, cause = "control") {
    const before = this.values;
    this.values = { ...before, ...changes };
    for (const listener of this.listeners) listener(this.values, before, cause);
  }

  record(kind) {
    const url = this.url({ figure: this.values.figure });
    if (url === location.pathname + location.search + (location.hash || "#tour")) return;
    const replaces = kind === "correction" || (kind && kind === this.lastRecord);
    history[replaces ? "replaceState" : "pushState"](null, "", url);
    this.lastRecord = kind;
  }

  // The word chosen last is the one whose own page is shown.
  withWord(word) {
    return this.distinct([...this.withoutWord(word), word]);
  }

  withoutWord(word) {
    return this.values.word.filter((each) => each !== word);
  }

  toggleWord(word) {
    this.set({
      word: this.values.word.includes(word) ? this.withoutWord(word) : this.withWord(word),
    });
  }

  distinct(words) {
    return [...new Set(words)].slice(-this.maxWords);
  }
}

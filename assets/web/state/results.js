// What the page has loaded of its runs. Anything else is asked for when it is first needed.

import { own } from "./scores.js";

export class Results {
  // In these three, an entry is null while it loads, and false if that failed.
  bundles = new Map(); // by run
  specs = new Map(); // by run and variant
  introduced = new Map(); // by compared run and word, its look-up
  wanted = new Map(); // by run, the variants to ask for next
  turns = new Map(); // by kind, the last question in line
  guests = 0; // how many words have joined the bundles
  /** @type {Set<string> | null} While `usedBy` listens: the runs and variants that are read. */
  used = null;

  // `listener` has onLoad, onBusy and onFailure.
  constructor(source, listener) {
    this.source = source;
    this.listener = listener;
  }

  // The server keeps only the newest question of a kind, so these wait for each other.
  askInTurn(kind, question, run, onBusy = this.listener.onBusy) {
    const ask = () => this.source.ask(kind, question, run, onBusy);
    this.turns.set(kind, (this.turns.get(kind) ?? Promise.resolve()).then(ask));
    return this.turns.get(kind);
  }

  // `keep` gets the reply, or false if there is none, before the listener hears of it.
  async load(kind, question, run, keep) {
    const reply = await this.askInTurn(kind, question, run);
    const reason = reply.failure ?? reply.problem;
    keep(!reason && reply);
    if (reason) this.listener.onFailure(reason);
    else this.listener.onLoad();
  }

  bundle(run) {
    if (!this.bundles.has(run)) {
      this.bundles.set(run, null);
      this.load("run", {}, run, (reply) => this.bundles.set(run, reply));
    }
    return this.bundles.get(run);
  }

  // All that one frame asks for goes into one question.
  spec(run, key) {
    this.used?.add(`${run} ${key}`);
    if (!this.specs.has(`${run} ${key}`)) {
      this.specs.set(`${run} ${key}`, null);
      if (!this.wanted.has(run)) queueMicrotask(() => this.loadSpecs(run));
      this.wanted.set(run, [...(this.wanted.get(run) ?? []), key]);
    }
    return this.specs.get(`${run} ${key}`);
  }

  // Whether the run's bundle has the words' scores on these measures. It loads those it lacks.
  hasScores(run, measures) {
    const pending = measures.filter((measure) => {
      const scores = this.bundles.get(run).scores[measure];
      const loaded = scores && "isPending" in scores && this.spec(run, `curves/${measure}`);
      if (!loaded || !scores.isPending) return scores?.isPending;
      const words = { ...scores.words, ...loaded.words }; // Guests may have come first.
      Object.assign(scores, loaded, { words, isPending: false });
      return false;
    });
    return pending.length === 0;
  }

  loadSpecs(run) {
    const keys = this.wanted.get(run);
    this.wanted.delete(run);
    this.load("figures", { keys }, run, (reply) => {
      for (const key of keys) this.specs.set(`${run} ${key}`, reply ? reply.figures[key] : false);
    });
  }

  // The runs and variants that these widgets draw on.
  usedBy(widgets) {
    const used = new Set();
    this.used = used;
    for (const widget of widgets) widget.sources?.();
    this.used = null;
    return [...used].map((name) => name.split(" "));
  }

  // Loads anew, beside what the page shows, the run and all that `used` names. Null if that fails.
  // `selected` gives the selected words, which the reader may change meanwhile.
  async loadAnew(run, used, selected) {
    const fresh = { bundles: new Map(), specs: new Map() };
    const ask = (kind, question, id) => this.askInTurn(kind, question, id, () => {});
    for (const id of new Set([run, ...used.map(([each]) => each)])) {
      const keys = used.filter(([each]) => each === id).map(([, key]) => key);
      const bundle = await ask("run", {}, id);
      const { figures } = await ask("figures", { keys }, id);
      if (!(bundle.timeline && figures)) return null;
      fresh.bundles.set(id, bundle);
      for (const key of keys) fresh.specs.set(`${id} ${key}`, figures[key]);
    }
    for (const [id, bundle] of [...fresh.bundles].reverse()) {
      const known = this.bundles.get(id)?.words ?? {};
      const tried = new Set(Object.keys(bundle.words));
      const next = () => selected().find((word) => own(known, word) && !tried.has(word));
      for (let word = next(); word; word = next()) {
        tried.add(word);
        const reply = await this.find(word, id, bundle, () => {});
        if (reply.failure) return null;
        if (reply.word) addGuest(bundle, reply);
      }
    }
    return fresh;
  }

  // Puts what `loadAnew` gave in the place of all that was loaded. The widgets keep their bundle.
  replace({ bundles, specs }) {
    for (const [id, bundle] of bundles)
      bundles.set(id, Object.assign(this.bundles.get(id) || {}, bundle));
    this.bundles = bundles;
    this.specs = specs;
    this.introduced.clear();
  }

  // So that they are asked for again.
  forgetFailures() {
    for (const loaded of [this.bundles, this.specs, this.introduced])
      for (const [key, value] of loaded) if (value === false) loaded.delete(key);
  }

  // Looks a word up in a compared run, once. That the run lacks the word is no failure.
  async introduce(word, run) {
    const name = `${run} ${word}`;
    if (this.introduced.has(name)) return;
    this.introduced.set(name, null);
    const { failure } = await this.lookUp(word, run, () => {});
    this.introduced.set(name, !failure);
    if (failure) this.listener.onFailure(failure);
  }

  // Finds the word that a typed text means. A page without live work has its answers stored.
  async find(text, run, { lookups }, onBusy) {
    if (lookups) return storedLookup(lookups, text);
    return await this.askInTurn("lookup", { word: text }, run, onBusy);
  }

  // The same, and the word joins the run's bundle.
  async lookUp(text, run, onBusy) {
    const bundle = this.bundles.get(run);
    const reply = await this.find(text, run, bundle, onBusy);
    if (reply.word && addGuest(bundle, reply)) {
      this.guests += 1;
      this.listener.onLoad();
    }
    return reply;
  }
}

// A word from outside the study joins the bundle, so that figures treat it as any other.
export function addGuest(bundle, { word, facts, scores }) {
  if (Object.hasOwn(bundle.words, word)) return false;
  bundle.words[word] = facts;
  for (const measure of Object.keys(scores)) bundle.scores[measure].words[word] = scores[measure];
  return true;
}

// The variant of a figure that these values of the options choose, such as "scatter/dataset/stsb".
export function variantKey(bundle, name, values) {
  return [name, ...bundle.figures[name].map((option) => values[option])].join("/");
}

function storedLookup({ spellings, guests }, text) {
  const word = own(spellings, text);
  if (word) return own(guests, word) ?? { word };
  return { problem: `This copy of the page has the study’s words only, and not “${text}”.` };
}

// Loads a run's model when it is first needed, and says how far it is.

import { Lstm } from "./lstm.js";

const TRIES_OF_A_PART = 4; // A server that a whole class asks at once may be busy.

export class ModelLoader {
  /** @type {Lstm | null} */ model = null;
  /** @type {number | null} From 0 to 1, while it loads. */ share = null;
  failure = "";

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
  }

  // The model, or null while it is on its way or cannot be had.
  need() {
    if (this.page.bundle.model.parts && this.share === null && !this.failure) this.load();
    return this.model;
  }

  async load() {
    const { parts: names = [] } = this.page.bundle.model;
    const parts = [];
    this.share = 0;
    try {
      for (const name of names) {
        parts.push(await this.part(name));
        this.share = parts.length / names.length;
        this.page.render();
      }
      this.model = new Lstm(parts);
    } catch {
      [this.share, this.failure] = [null, "The model did not load."];
    }
    this.page.render();
  }

  async part(name, tries = TRIES_OF_A_PART) {
    try {
      return await this.page.source.file(name);
    } catch (error) {
      if (tries === 1) throw error;
      await new Promise((done) => setTimeout(done, 500 + 1000 * Math.random()));
      return this.part(name, tries - 1);
    }
  }

  retry() {
    this.failure = "";
    this.page.render();
  }
}

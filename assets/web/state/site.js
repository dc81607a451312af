// The static site's stand-in for the server. Its replies were written ahead, as scripts.

import { byId, make } from "../dom.js";

export class StaticSite {
  delivered = new Map();
  latestView = {};

  constructor(folder) {
    this.folder = folder;
  }

  async ask(kind, question, run) {
    try {
      if (kind === "run") return await this.load(`${run}.run`);
      if (kind === "view") return await this.showView(question, run);
      const parts = new Set(question.keys.map((key) => `${run}.figure-${key.split("/")[0]}`));
      const figures = await Promise.all([...parts].map((part) => this.load(part)));
      return { figures: Object.assign({}, ...figures) };
    } catch {
      return { failure: "The results did not load." };
    }
  }

  async showView(question, run) {
    this.latestView = question;
    const views = await this.load(`${run}.views`);
    const name = question.page ? `${question.view}/${question.page}` : question.view;
    if (this.latestView === question) byId("answer-view").innerHTML = views[name];
    return {};
  }

  async load(part) {
    if (!this.delivered.has(part)) {
      const script = make("script", { src: `${this.folder}${part}.js` });
      await new Promise((done, fail) => {
        Object.assign(script, { onload: done, onerror: fail });
        document.head.append(script);
      });
    }
    if (!this.delivered.has(part)) throw new Error(`${part} is cut off, or is another file.`);
    return this.delivered.get(part);
  }
}

// The static site's stand-in for the server. Its replies were written ahead, as scripts.

import { byId } from "../dom.js";
import { loadDelivery } from "./delivery.js";

export class StaticSite {
  latestView = {};

  constructor(folder) {
    this.folder = folder;
  }

  async ask(kind, question, run) {
    try {
      if (kind === "run") return await this.file(`${run}.run`);
      if (kind === "view") return await this.showView(question, run);
      const parts = new Set(question.keys.map((key) => `${run}.figure-${key.split("/")[0]}`));
      const figures = await Promise.all([...parts].map((part) => this.file(part)));
      return { figures: Object.assign({}, ...figures) };
    } catch {
      return { failure: "The results did not load." };
    }
  }

  async showView(question, run) {
    this.latestView = question;
    const views = await this.file(`${run}.views`);
    const name = question.page ? `${question.view}/${question.page}` : question.view;
    if (this.latestView === question) byId("answer-view").innerHTML = views[name];
    return {};
  }

  file(name) {
    return loadDelivery(this.folder, name);
  }
}

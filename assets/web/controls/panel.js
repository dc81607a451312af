// A part of a view that the server fills. It asks again whenever its question changes.

import { isFolded } from "../dom.js";
import { Progress } from "./progress.js";

/** @param {Page} page */
export function panel(element, { kind, fields }, page) {
  const progress = new Progress(element, () => ask());
  let question = {};

  async function ask() {
    progress.set("loading");
    const reply = await page.source.ask(kind, question, page.run, () => progress.set("waiting"));
    progress.set(reply.failure ? "failure" : reply.problem ? "problem" : "answer", reply.failure);
    page.replies[kind] = reply;
    page.mount();
  }

  return {
    show(now) {
      const values = { ...now, words: now.word, word: now.word.at(-1) };
      const next = Object.fromEntries(fields.map((name) => [name, values[name]]));
      if (!now.word.length || isFolded(element)) return;
      if (JSON.stringify(next) === JSON.stringify(question)) return;
      question = next;
      ask();
    },
    close() {
      page.source.cancel(kind);
      delete page.replies[kind];
    },
  };
}

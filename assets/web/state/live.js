// The panels that the server fills. Each asks when it is in view and its question has changed.

import { make } from "../dom.js";
import { site } from "./runs.js";

export class Live {
  static QUESTIONS = {
    neighbours: ({ word, at }) => ({ word: word.at(-1), at: +at }),
    sentence: ({ word, at, sentence }) => ({ word: word.at(-1), at: +at, sentence }),
    lab: ({ word, at, method, scope, k }) => ({ words: word, at: +at, method, scope, k: +k }),
  };

  static TRIES = 40;
  static WAITING = "The server is busy. This will be tried again in a moment.";

  shown = {}; // the content of each kind of answer
  figures = {}; // of each panel's latest reply

  // `put` sets the content of an element by its id.
  constructor(page, put) {
    Object.assign(this, { page, put });
    this.panels = [...document.querySelectorAll("[data-ask]")].map((element) => {
      const panel = { element, kind: element.dataset.ask, failure: make("span") };
      const again = make("button", { class: "button" }, "Try again");
      again.onclick = () => this.refresh(panel, true);
      element.prepend(
        make("p", { class: "message problem failure", role: "alert" }, panel.failure, " ", again),
      );
      element.prepend(
        make("p", { class: "message waiting", role: "status" }, this.constructor.WAITING),
      );
      // Content arrives later, and may have parts that depend on the state.
      new MutationObserver(() => page.controls.reveal()).observe(element.querySelector(".answer"), {
        childList: true,
        subtree: true,
      });
      return panel;
    });
  }

  update() {
    for (const panel of this.panels) if (panel.element.offsetParent) this.refresh(panel);
  }

  async refresh(panel, again = false) {
    const { element, kind } = panel;
    const question = this.constructor.QUESTIONS[kind](this.page.state.values);
    if (JSON.stringify(question) === panel.asked && !again) return;
    panel.asked = JSON.stringify(question);
    panel.request?.abort();
    const request = (panel.request = new AbortController());
    element.ariaBusy = true;
    const onBusy = () => (element.dataset.outcome = "waiting");
    const reply = await this.ask(kind, question, request.signal, this.page.run, onBusy);
    if (request !== panel.request) return; // a newer question is on its way, or answered
    element.ariaBusy = false;
    element.dataset.outcome = reply.failure ? "failure" : reply.problem ? "problem" : "answer";
    panel.failure.textContent = reply.failure ?? "";
    this.figures[kind] = reply.figures;
    this.show(kind, reply.content ?? null);
    this.page.render();
  }

  // While the server is busy this asks again, at random moments so that a class spreads out.
  async ask(kind, question, signal, run = this.page.run, onBusy = () => {}) {
    for (let tries = 1; ; tries++) {
      const { wait, ...reply } = await this.askOnce(kind, question, signal, run);
      if (!wait || tries === this.constructor.TRIES || signal?.aborted) return reply;
      onBusy();
      const seconds = wait * Math.min(tries, 3) * (0.5 + Math.random());
      await new Promise((done) => setTimeout(done, 1000 * seconds));
    }
  }

  async askOnce(kind, question, signal, run) {
    try {
      const response = await fetch(`${site.folder}${run}/${kind}`, {
        method: "POST",
        body: JSON.stringify(question),
        signal,
      });
      if ([404, 405].includes(response.status))
        return { failure: "The server has other runs now. Reload the page." };
      if (response.status === 413)
        return { failure: "That is more than the server takes at once." };
      return { ...(await response.json()), wait: Number(response.headers.get("Retry-After")) };
    } catch {
      return { failure: "The server did not answer." };
    }
  }

  show(kind, content) {
    this.shown[kind] = content;
    this.put(`answer-${kind}`, content);
  }
}

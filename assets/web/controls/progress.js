// Says that a question is on its way, that the server is busy, or why there is no reply.

import { assign, make } from "../dom.js";

export const WAITING = "The server is busy. This will be tried again in a moment.";

export const SLOW = "The server is slow to answer. The page is still waiting for it.";
export const PATIENCE = 5000; // milliseconds until the page says so

export class Progress {
  outcome = "";
  reason = make("span");

  constructor(element, onRetry) {
    const again = make("button", { class: "button" }, "Try again");
    again.onclick = onRetry;
    this.box = make(
      "div",
      { class: "progress" },
      make("p", { class: "message waiting", role: "status" }, WAITING),
      make("p", { class: "message slow", role: "status" }, SLOW),
      make("p", { class: "message problem failure", role: "alert" }, this.reason, " ", again),
    );
    element.append(this.box);
  }

  // The outcome is loading, waiting, answer, problem or failure. The CSS shows what goes with it.
  set(outcome, reason = "") {
    this.outcome = outcome;
    this.reason.textContent = reason;
    const isBusy = outcome === "loading" || outcome === "waiting";
    assign(this.box, { "data-outcome": outcome, "aria-busy": isBusy, "data-slow": false });
    clearTimeout(this.patience);
    if (outcome === "loading")
      this.patience = setTimeout(() => assign(this.box, { "data-slow": true }), PATIENCE);
  }
}

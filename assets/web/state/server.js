// Asks the server a question by putting it into the store that a Dash callback listens to.

import { loadDelivery } from "./delivery.js";

const TRIES = 40;
const NO_CONTENT = 204;
const BUSY = 503;
export const NO_ANSWER = "The server did not answer.";
const FAILURES = {
  409: "The server has other runs now. Reload the page.",
  413: "That is more than the server takes at once.",
  500: "Something went wrong on the server.",
  [BUSY]: "The server is busy.",
};

export class Server {
  tickets = 0;
  open = new Map(); // by kind, the question that is waiting for its reply
  underWay = new Map(); // by store, how many requests have not ended, given-up ones included

  // `runsKey` is empty until there are results. With `follows`, the server takes any earlier key.
  constructor(runsKey, follows) {
    this.runsKey = runsKey;
    this.follows = follows;
  }

  file(name) {
    return loadDelivery(`model/${this.runsKey}/`, name);
  }

  watchRequests() {
    const plainFetch = window.fetch;
    window.fetch = (url, options) => this.fetch(plainFetch, url, options);
  }

  // Dash's requests go through this in place of `fetch`, for two things that Dash does not do.
  // The request of a question that is given up is closed, which tells the server to stop its work.
  // And a reply that breaks off or is not JSON is a failure, where Dash would wait for ever.
  async fetch(plainFetch, url, options) {
    if (!String(url).includes("_dash-update-component")) return plainFetch(url, options);
    const signal = this.signalFor(JSON.parse(options.body));
    try {
      const response = await plainFetch(url, { ...options, signal });
      if (response.status !== 200) return response;
      const text = await response.text();
      JSON.parse(text);
      return new Response(text, response);
    } catch (error) {
      if (signal?.aborted) return new Response(null, { status: NO_CONTENT });
      throw error;
    }
  }

  // What aborts a callback's request, if that is one of our questions.
  signalFor({ inputs: [input] }) {
    if (!String(input?.id).startsWith("ask-")) return undefined;
    const asked = this.open.get(input.id.replace("ask-", ""));
    return asked?.ticket === input.value.ticket ? asked.request.signal : AbortSignal.abort();
  }

  // A newer question of the same kind replaces this one, whose promise then never settles.
  // While the server is busy it asks again, at random moments so that a class spreads out.
  ask(kind, question, run, onBusy) {
    this.cancel(kind);
    const request = new AbortController();
    return new Promise((settle) => {
      this.open.set(kind, { question, run, onBusy, settle, request, tries: 0 });
      this.send(kind);
    });
  }

  cancel(kind) {
    clearTimeout(this.open.get(kind)?.retry);
    this.open.get(kind)?.request.abort();
    this.open.delete(kind);
  }

  send(kind) {
    const asked = this.open.get(kind);
    asked.ticket = ++this.tickets;
    asked.tries += 1;
    const { ticket, run, question } = asked;
    dash_clientside.set_props(`ask-${kind}`, {
      data: { ticket, runs: this.runsKey, follows: this.follows, run, question },
    });
  }

  // Dash calls this after it has put the reply's content into the page.
  receive({ kind, ticket, json }) {
    const asked = this.open.get(kind);
    if (asked?.ticket === ticket) asked.settle(JSON.parse(json));
  }

  // Dash calls these two as a callback's request begins and ends. Nothing else tells of a failure.
  began({ inputs: [{ id }] }) {
    this.underWay.set(id, (this.underWay.get(id) ?? 0) + 1);
  }

  ended({ inputs: [{ id }] }, { error, payload }) {
    const kind = id.replace("ask-", "");
    const asked = this.open.get(kind);
    this.underWay.set(id, (this.underWay.get(id) ?? 0) - 1);
    if (!asked) return;
    asked.error = error ?? asked.error;
    asked.isAnswered ||= payload?.inputs[0].value?.ticket === asked.ticket;
    // An error does not say whose it is. It is this question's if no request is left to answer it.
    if (asked.error && !asked.isAnswered && !this.underWay.get(id)) this.failed(kind, asked);
  }

  failed(kind, asked) {
    const { status } = asked.error;
    asked.error = null;
    if (status === BUSY && asked.tries < TRIES) {
      asked.onBusy();
      const seconds = Math.min(asked.tries, 3) * (0.5 + Math.random());
      asked.retry = setTimeout(() => this.send(kind), 1000 * seconds);
    } else asked.settle({ failure: FAILURES[status] ?? NO_ANSWER });
  }
}

// Asks the server a question by putting it into the store that a Dash callback listens to.

const TRIES = 40;
const BUSY = 503;
const FAILURES = {
  409: "The server has other runs now. Reload the page.",
  413: "That is more than the server takes at once.",
  500: "Something went wrong on the server.",
  [BUSY]: "The server is busy.",
};

// Dash would wait for ever on a reply that breaks off or is not JSON. This makes it a failure.
export function failOnBrokenReplies() {
  const plainFetch = window.fetch;
  window.fetch = async (...request) => {
    const response = await plainFetch(...request);
    if (response.status === 200) await response.clone().json();
    return response;
  };
}

export class Server {
  tickets = 0;
  open = new Map(); // by kind, the question that is waiting for its reply
  underWay = new Map(); // by store, how many requests have not ended, given-up ones included

  constructor(runsKey) {
    this.runsKey = runsKey;
  }

  // A newer question of the same kind replaces this one, whose promise then never settles.
  // While the server is busy it asks again, at random moments so that a class spreads out.
  ask(kind, question, run, onBusy) {
    this.cancel(kind);
    return new Promise((settle) => {
      this.open.set(kind, { question, run, onBusy, settle, tries: 0 });
      this.send(kind);
    });
  }

  cancel(kind) {
    clearTimeout(this.open.get(kind)?.retry);
    this.open.delete(kind);
  }

  send(kind) {
    const asked = this.open.get(kind);
    asked.ticket = ++this.tickets;
    asked.tries += 1;
    const { ticket, run, question } = asked;
    dash_clientside.set_props(`ask-${kind}`, {
      data: { ticket, runs: this.runsKey, run, question },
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
    } else asked.settle({ failure: FAILURES[status] ?? "The server did not answer." });
  }
}

// The panels that the server fills. Each asks when it is in view and its question has changed.
(window.BirthOfBias ??= {}).Live = class {
  static QUESTIONS = {
    neighbours: ({ word, at }) => ({ word: word.at(-1), at: +at }),
    sentence: ({ word, at, sentence }) => ({ word: word.at(-1), at: +at, sentence }),
    lab: ({ word, at, method, scope, k }) => ({ words: word, at: +at, method, scope, k: +k }),
  };

  figures = {}; // of each panel's latest reply

  // `put` sets the content of an element by its id.
  constructor(page, put) {
    const { make } = BirthOfBias;
    Object.assign(this, { page, put });
    this.panels = [...document.querySelectorAll("[data-ask]")].map((element) => {
      const panel = { element, kind: element.dataset.ask, failure: make("span") };
      const again = make("button", { class: "button" }, "Try again");
      again.onclick = () => this.refresh(panel, true);
      element.prepend(
        make("p", { class: "message problem failure", role: "alert" }, panel.failure, " ", again),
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
    const reply = await this.ask(kind, question, request.signal);
    if (request !== panel.request) return; // a newer question is on its way, or answered
    element.ariaBusy = false;
    element.dataset.outcome = reply.failure ? "failure" : reply.problem ? "problem" : "answer";
    panel.failure.textContent = reply.failure ?? "";
    this.figures[kind] = reply.figures;
    this.show(kind, reply.content ?? null);
    this.page.render();
  }

  async ask(kind, question, signal, run = this.page.run) {
    try {
      const response = await fetch(`${BirthOfBias.folder}${run}/${kind}`, {
        method: "POST",
        body: JSON.stringify(question),
        signal,
      });
      if ([404, 405].includes(response.status))
        return { failure: "The server has other runs now. Reload the page." };
      if (response.status === 413)
        return { failure: "That is more than the server takes at once." };
      return await response.json();
    } catch {
      return { failure: "The server did not answer." };
    }
  }

  show(kind, content) {
    this.put(`answer-${kind}`, content);
  }
};

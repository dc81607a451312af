// Makes the page's switches, lists and links change the state, and show it.

import { assign, make } from "../dom.js";

export class Controls {
  constructor(page) {
    const { bundle, state } = (this.page = page);
    for (const select of document.querySelectorAll("select[data-fill]")) {
      select.append(
        ...this.list(select.dataset.fill, bundle).map(([value, text]) => new Option(text, value)),
      );
    }
    for (const place of document.querySelectorAll("[data-input=sentence]"))
      place.append(this.sentenceForm());
    document.addEventListener("click", (event) => this.click(event));
    document.addEventListener(
      "change",
      ({ target }) => target.matches("select") && this.choose(target),
    );
    // So that a link can also be copied, or opened in a new tab.
    for (const type of ["pointerover", "focusin"]) {
      document.addEventListener(type, ({ target }) => {
        const link = target.closest?.("a[data-set]");
        if (link) link.href = state.url(JSON.parse(link.dataset.set));
      });
    }
    state.listeners.push((now, before, cause) => cause !== "timeline" && this.show(now, before));
    this.show(state.values, {});
  }

  list(name, { timeline, withWeights, sentences, words }) {
    const moments = (note) =>
      timeline.map(({ checkpoint, moment }) => [
        checkpoint,
        `${checkpoint}: ${moment}${note(checkpoint)}`,
      ]);
    return {
      checkpoints: moments(() => ""),
      weights: moments((checkpoint) => (withWeights.includes(checkpoint) ? "" : " (no weights)")),
      sentences: [["", "Your own"], ...sentences.map((text) => [text, text])],
      words: [
        ["", "Add…"],
        ...Object.keys(words)
          .sort()
          .map((word) => [word, word]),
      ],
    }[name];
  }

  sentenceForm() {
    this.sentence = make("input", {
      id: "own-sentence",
      autocomplete: "off",
      maxlength: this.page.bundle.maxSentence,
    });
    const label = make(
      "label",
      { class: "field" },
      make("span", {}, "Or your own, with ___ for the word"),
      this.sentence,
    );
    const form = make(
      "form",
      { class: "inline" },
      label,
      make("button", { class: "button" }, "Score"),
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      this.page.state.set({ sentence: this.sentence.value });
    };
    return form;
  }

  click(event) {
    const { state, timeline, selection } = this.page;
    const target = event.target.closest("a[data-set], button");
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const { set, action, word } = target.dataset;
    if (set) {
      event.preventDefault();
      const changes = JSON.parse(set);
      if ("checkpoint" in changes) timeline.stop();
      state.set(changes);
    } else if (target.matches(".switch button")) state.set({ [target.name]: target.value });
    else if (target.matches(".term")) target.ariaExpanded = target.ariaExpanded !== "true";
    else if (action === "replay") this.replay(target);
    else if (action === "take") state.set({ at: state.values.checkpoint });
    else if (word !== undefined) selection.add(word);
  }

  replay(button) {
    button.closest(".step").querySelector("figure").scrollIntoView({ block: "nearest" });
    this.page.timeline.play(0);
  }

  choose(select) {
    const { name, value } = select;
    const { state, selection } = this.page;
    if (name === "run") {
      select.value = this.page.run; // as the back button should find it
      // Checkpoints belong to a run, so they do not carry over.
      const { checkpoint, at, left, middle, right, compare } = state.defaults;
      location.assign(state.url({ run: value, checkpoint, at, left, middle, right, compare }));
    } else if (name === "add") selection.add(value);
    else if (value) state.set({ [name]: value });
    else this.sentence.focus();
  }

  show(now, before) {
    const all = (selector) => document.querySelectorAll(selector);
    document.documentElement.dataset.theme = now.theme;
    this.reveal();
    for (const button of all(".switch button"))
      assign(button, { "aria-pressed": now[button.name] === button.value });
    for (const select of all("select")) {
      select.value = select.name === "run" ? this.page.run : (now[select.name] ?? "");
      if (select.selectedIndex < 0) select.selectedIndex = 0;
    }
    for (const select of all("select[name=k]")) {
      const most = this.page.bundle.steps[now.method];
      for (const option of select.options) option.disabled = option.value > most;
      select.value = Math.min(now.k, most);
    }
    for (const [links, name] of [
      [".tabs a", "view"],
      [".stops a", "step"],
    ]) {
      for (const link of all(links))
        assign(link, { "aria-current": JSON.parse(link.dataset.set)[name] === now[name] });
    }
    if (this.sentence && now.sentence !== before.sentence) this.sentence.value = now.sentence;
    if (now.view !== before.view || now.step !== before.step) this.arrive(now, "view" in before);
  }

  reveal() {
    const { values } = this.page.state;
    const holds = ([name, wanted]) =>
      wanted === true ? values[name].length > 0 : String(values[name]) === wanted;
    for (const element of document.querySelectorAll("[data-when]")) {
      element.hidden = !Object.entries(JSON.parse(element.dataset.when)).every(holds);
    }
  }

  arrive({ view, figure }, isMove) {
    const inView = (selector) =>
      [...document.querySelectorAll(`#view-${view} ${selector}`)].find((each) => each.offsetParent);
    const tab = document.querySelector(".tabs [aria-current=true]");
    document.title = `${tab.textContent} · Birth of Bias`;
    if (isMove) {
      inView("h2")?.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    const wanted = inView(`[data-figure="${CSS.escape(figure)}"]`);
    document.querySelector("figure.wanted")?.classList.remove("wanted");
    wanted?.classList.add("wanted");
    wanted?.scrollIntoView({ block: "center" });
  }
}

// Joins the state, the results and the widgets. It opens the views, and says when to draw.

import { loadPlotly } from "../charts/plotly.js";
import { Folds, unfold } from "../controls/folds.js";
import { Progress } from "../controls/progress.js";
import { byId, make, setText } from "../dom.js";
import { ModelLoader } from "../model/loader.js";
import { Results } from "./results.js";
import { State } from "./state.js";

const DARK = matchMedia("(prefers-color-scheme: dark)");

export function setTheme(chosen) {
  const isDark = chosen === "dark" || (chosen !== "light" && DARK.matches);
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
}

export class Page {
  /**
   * @type {Untyped[]} Those that follow the state. Each may have `show`, `sources`, `update` and
   * `close` and, for a run that grows, `grow` and `adopt`.
   */
  widgets = [];
  mounted = new WeakMap(); // by element, the settings that it was filled for
  replies = {}; // by kind, the latest reply to each panel
  conditions = document.head.appendChild(make("style"));
  folds = new Folds(() => this.refresh());
  loader = new ModelLoader(this);
  /** @type {State} */ state;
  /** @type {import("../controls/timeline.js").Timeline} */ timeline;
  /** @type {import("../controls/selection.js").Selection} */ selection;
  /** @type {import("../controls/training.js").Training | undefined} */ training;

  // `source` is the server or the static site, and `kinds` has a function for each kind of widget.
  constructor(source, run, kinds) {
    this.source = source;
    this.run = run;
    this.kinds = kinds;
    this.runsKey = ""; // of the results that are shown, while it follows a run
    this.progress = new Progress(byId("status"), () => this.retry());
    this.results = new Results(source, {
      onLoad: () => this.loaded(),
      onBusy: () => this.progress.outcome === "failure" || this.progress.set("waiting"),
      onFailure: (reason) => this.progress.set("failure", reason),
    });
    DARK.onchange = () => this.refresh();
    // A page that follows its run begins with the first results that `grow` brings.
    if (source.follows) this.progress.set("loading");
    else this.retry();
  }

  /** @returns {Bundle} Null only until the page has begun. */
  get bundle() {
    return this.results.bundle(this.run);
  }

  get theme() {
    return document.documentElement.dataset.theme;
  }

  refresh() {
    if (!this.state) return;
    setTheme(this.state.values.theme);
    for (const widget of this.widgets) widget.show?.(this.state.values, this.state.values);
    this.render();
  }

  retry() {
    this.progress.set("loading");
    this.results.forgetFailures();
    if (this.bundle) this.openView();
  }

  loaded() {
    if (!this.state) this.begin();
    else if (this.progress.outcome === "waiting" && !this.opening) this.progress.set("answer");
    for (const widget of this.widgets) widget.sources?.(); // A figure may now need its words.
    this.render();
  }

  begin() {
    this.state = new State(this.bundle);
    this.state.listeners.push((now, before, cause) => {
      if (cause !== "timeline") this.show(now, before);
      this.render();
    });
    this.mount();
    this.show(this.state.values, {});
  }

  // Takes in the newer results of an unfinished run, all at once. Says whether they arrived.
  async grow(runsKey) {
    const used = this.results.usedBy(this.widgets);
    const fresh = await this.results.loadAnew(this.run, used, () => this.state?.values.word ?? []);
    if (!fresh) return false;
    this.runsKey = runsKey;
    if (!this.state) {
      this.results.replace(fresh);
      this.loaded();
      return true;
    }
    const { isAtNewest, tokens } = this.timeline;
    const unchosen = this.state.unchosen();
    this.results.replace(fresh);
    for (const widget of this.widgets) widget.grow?.();
    this.state.grow(unchosen, isAtNewest ? this.movable(unchosen) : []);
    if (isAtNewest && this.timeline.tokens !== tokens) this.timeline.glideFrom(tokens);
    this.renewView();
    return true;
  }

  goToNewest() {
    const unchosen = this.state.unchosen();
    this.timeline.stop();
    this.state.grow(unchosen, this.movable(unchosen));
  }

  // Which options move on with the run. What the server answered for the reader must stay.
  movable(unchosen) {
    const stay = this.hasPanel ? ["word", "at"] : [];
    return ["checkpoint", ...unchosen.filter((name) => !stay.includes(name))];
  }

  get hasPanel() {
    return Boolean(byId("answer-view").querySelector(".panel"));
  }

  // Brings the open view's sentences up to date. React keeps the elements, and so the widgets stay.
  async renewView() {
    // This would empty a panel, and the views that have one say nothing that depends on results.
    if (this.opening || this.viewKey === this.runsKey || this.hasPanel) return;
    this.viewKey = this.runsKey;
    await this.source.ask("view", { ...this.viewQuestion, in_place: true }, this.run, () => {});
    this.widgets = this.widgets.filter((widget) => widget.element.isConnected);
    this.mount();
  }

  get viewQuestion() {
    const { values } = this.state;
    return { view: values.view, page: values[this.bundle.pagedBy[values.view]] };
  }

  show(now, before) {
    const pagedBy = this.bundle.pagedBy[now.view];
    if (this.progress.outcome === "failure") this.retry();
    else if (now.view !== before.view || now[pagedBy] !== before[pagedBy]) this.openView();
    setTheme(now.theme);
    // A rule hides the blocks whose condition does not hold, since React owns their attributes.
    const isOfStudy = Object.hasOwn(this.bundle.scores.count.words, now.word.at(-1) ?? "");
    const chosen = now.word.length ? (isOfStudy ? "study" : "guest") : "none";
    const holding = Object.entries({ ...now, word: now.word.length ? "some" : "none", chosen })
      .filter(([name]) => ["word", "chosen"].includes(name) || this.bundle.options[name].choices)
      .map(([name, value]) => `[data-when=${CSS.escape(`${name}=${value}`)}]`);
    const hidden = [
      `[data-when]:not(${holding})`,
      ...(this.bundle.wordless.includes(now.view) ? ["#selection"] : []),
    ];
    setText(this.conditions, `${hidden} { display: none !important; }`);
    for (const widget of this.widgets) widget.show?.(now, before);
  }

  async openView() {
    const place = byId("answer-view");
    const isMove = place.hasChildNodes();
    // The former view stays in sight until the new one arrives, but no longer follows the state.
    const leaving = this.widgets.filter((widget) => place.contains(widget.element));
    this.widgets = this.widgets.filter((widget) => !leaving.includes(widget));
    for (const widget of leaving) widget.close?.();

    const question = this.viewQuestion;
    this.opening = question;
    this.viewKey = this.runsKey;
    this.progress.box.classList.add("opening");
    this.progress.set("loading");
    const onBusy = () => this.progress.set("waiting");
    const { failure } = await this.source.ask("view", question, this.run, onBusy);
    if (this.opening !== question) return;
    this.opening = null;
    this.progress.box.classList.remove("opening");
    this.results.forgetFailures(); // Their message is about to go.
    this.progress.set(failure ? "failure" : "answer", failure);
    if (isMove) place.querySelector("h2")?.focus({ preventScroll: true });
    this.folds.restore(place, this.state);
    this.mount();
    if (isMove) scrollTo(0, history.state?.scrollY ?? 0);
    const wanted = place.querySelector(".wanted")?.closest("figure");
    unfold(wanted);
    wanted?.scrollIntoView({ block: wanted.matches(".list") ? "start" : "center" });
    this.renewView(); // The run may have grown meanwhile.
  }

  // Fills the elements that Python has left empty for a widget.
  mount() {
    const added = [];
    for (const element of document.querySelectorAll("[data-widget]")) {
      if (!(element instanceof HTMLElement)) continue;
      const { widget: kind = "", settings = "" } = element.dataset;
      const former = this.mounted.get(element);
      this.mounted.set(element, settings);
      if (former === settings || (former && this.adapt(element, JSON.parse(settings)))) continue;
      const widget = this.kinds[kind](element, JSON.parse(settings), this);
      if (widget) added.push(Object.assign(widget, { element }));
      if (widget?.update) this.watch(widget);
    }
    this.widgets.push(...added);
    for (const widget of added) widget.show?.(this.state.values, {});
    this.render();
  }

  // Says whether an element's widget can take its new settings. If not, the element is emptied.
  adapt(element, settings) {
    const widget = this.widgets.find((each) => each.element === element);
    if (widget?.adopt?.(settings)) return true;
    this.widgets = this.widgets.filter((each) => each !== widget);
    element.replaceChildren();
    return false;
  }

  // Keeps the widget's `visible` up to date.
  watch(widget) {
    const notice = (changes) => {
      widget.visible = changes.at(-1).isIntersecting;
      this.render();
    };
    new IntersectionObserver(notice, { rootMargin: "60px" }).observe(widget.element);
  }

  // While it plays or glides, the timeline draws every frame itself.
  render() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.timeline.playhead === null && this.timeline.gliding === null) this.draw();
    });
  }

  // Plotly is slow, so only one figure a frame may use it: the one that has waited longest.
  draw() {
    this.timeline.draw();
    this.training?.draw();
    const waiting = this.widgets.filter((widget) => widget.visible && widget.update(false));
    const [next] = waiting.sort((a, b) => a.drawnAt - b.drawnAt);
    next?.update(true);
    if (waiting.length > 1) this.render();
    clearTimeout(this.resting);
    this.resting = setTimeout(() => this.catchUp(), 400);
  }

  // Widgets out of sight wait for a pause, so that they do not slow the others. So does Plotly.
  catchUp() {
    if (!this.opening) loadPlotly();
    if (this.widgets.some((widget) => widget.update?.(true)))
      this.resting = setTimeout(() => this.catchUp(), 30);
  }
}

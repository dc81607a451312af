// One figure of the page: when to draw it again, its caption, its clicks and its downloads.

import { assign, isFolded, make, setText } from "../dom.js";
import { variantKey } from "../state/results.js";
import { own } from "../state/scores.js";
import { Chart } from "./chart.js";
import { download } from "./download.js";
import { loadPlotly } from "./plotly.js";
import { Scene } from "./scene.js";

export class Figure {
  width = 0;
  drawnAt = 0;
  lacksPlotly = false;
  /** @type {unknown[]} All that the last drawing depended on. */
  drawn = [];
  caption = make("p");

  /** `fixed` overrides the page's state in this figure. @param {Page} page */
  constructor(element, { name, title, hint, fixed }, page) {
    this.page = page;
    this.name = name;
    this.fixed = fixed;
    this.heading = make("h3", {}, title);
    this.hint = make("p", { class: "hint" }, hint);
    this.plot = make("div", { class: "plot", role: "img", "aria-label": title });
    const buttons = ["SVG", "PNG", "CSV"].map((kind) => {
      const button = make("button", { "aria-label": `Download as ${kind}: ${title}` }, kind);
      button.onclick = () =>
        download(kind.toLowerCase(), this.scene, this.tokens, this.plot, this.heading.textContent);
      return button;
    });
    this.downloads = make("div", { class: "downloads", hidden: "" }, ...buttons);
    const below = make("figcaption", {}, this.caption, this.downloads);
    element.append(this.heading, this.hint, this.plot, below);

    // Plotly swallows the browser's clicks, so one is a press and a release in the same place.
    this.plot.addEventListener("pointerdown", (press) => {
      const release = ({ type, clientX, clientY }) => {
        listening.abort();
        const stayed = Math.hypot(clientX - press.clientX, clientY - press.clientY) < 6;
        if (type === "pointerup" && stayed && press.button === 0 && this.chart) this.click(press);
      };
      const listening = new AbortController();
      addEventListener("pointerup", release, { signal: listening.signal });
      addEventListener("pointercancel", release, { signal: listening.signal });
    });
    new ResizeObserver(() => {
      this.width = this.plot.clientWidth;
      page.render();
    }).observe(this.plot);
    loadPlotly().then(() => {
      this.lacksPlotly = !window.Plotly;
      page.render();
    });
  }

  // A hint may be computed from the run, and change as that grows. Says whether that is all.
  adopt({ name, hint, fixed }) {
    this.hint.textContent = hint;
    return name === this.name && JSON.stringify(fixed) === JSON.stringify(this.fixed);
  }

  get tokens() {
    const { bundle, state, timeline } = this.page;
    if (!this.fixed.moment) return timeline.tokens;
    const checkpoint = Number(state.values[this.fixed.moment]);
    return bundle.timeline.find((stop) => stop.checkpoint === checkpoint)?.tokens ?? 0;
  }

  click(press) {
    const word = press.target.closest("[data-mark]")?.dataset.mark;
    const tokens = this.chart.tokensAt(press);
    if (word !== undefined) this.page.state.toggleWord(word);
    else if (tokens !== null) this.page.timeline.seekTokens(tokens);
  }

  show(now) {
    const isWanted = now.figure === this.name && !this.plot.closest(".still");
    this.heading.classList.toggle("wanted", isWanted);
    this.sources(); // Load it now, even if it is out of sight, so that playback asks for nothing.
  }

  // What it is drawn from, or nothing while that is still loading.
  sources() {
    const { results, run, bundle, replies, selection, state } = this.page;
    if (isFolded(this.plot)) return null;
    const key = variantKey(bundle, this.name, { ...state.values, ...this.fixed });
    const spec = this.fixed.source === "lab" ? replies.lab?.figures?.[key] : results.spec(run, key);
    const measures = [spec?.marks?.x, spec?.marks?.y, spec?.wordCurve];
    const word = spec?.wordCurve && state.values.word.at(-1);
    const lacksWord = word && !own(bundle.words, word); // It is still being looked up.
    const isLoaded = spec && results.hasScores(run, measures) && !lacksWord;
    if (!this.fixed.paired) return isLoaded && { bundle, spec };
    const { compare } = state.values;
    const [other, twin] = [results.bundle(compare), results.spec(compare, key)];
    if (!(other && twin && results.hasScores(compare, measures) && isLoaded)) return null;
    selection.introduceTo(compare, other);
    if (this.fixed.source !== "compare") return { bundle, spec, other, twin };
    return { bundle: other, spec: twin, other: bundle, twin: spec };
  }

  // Says whether it needs Plotly to draw it anew, which it does only if `mayDraw`.
  update(mayDraw) {
    if (this.lacksPlotly) return this.explain("The figures did not load. Reload the page.");
    const sources = window.Plotly && this.sources();
    // Until the new variant has loaded, the former drawing stays, greyed.
    assign(this.plot, { "aria-busy": !sources && this.width > 0 });
    if (!this.width || isFolded(this.plot) || (!sources && this.chart)) return false;
    if (!sources) return this.explain(this.fixed.source === "lab" ? "Debiasing…" : "Loading…");
    const { tokens } = this;
    const { values } = this.page.state;
    const word = [...new Set([...(this.fixed.followed ?? []), ...values.word])];
    const state = { ...values, ...this.fixed, word, tokens };
    const scene = new Scene(this.name, state, sources);
    if (scene.unmeasured) return this.explain(scene.unmeasured);

    const { spec, twin } = scene;
    /** @type {unknown[]} */
    const needs = [spec, twin, scene.frameAt(tokens).data, this.width, this.page.theme];
    if (spec.time || spec.marks) needs.push(state.scale, state.clock);
    if (spec.marks || spec.wordCurve)
      needs.push(values.word, state.trails, this.page.results.guests);
    if (this.fixed.moment) needs.push(tokens);
    const isStale = needs.some((need, index) => need !== this.drawn[index]);
    if (isStale && !mayDraw) return true;
    if (isStale && !this.plot.offsetParent) return false; // hidden since its width was taken
    if (isStale) this.draw(scene, tokens, needs);
    this.chart.follow(tokens);
    setText(this.caption, this.fixed.caption === false ? "" : scene.caption(tokens));
    assign(this.plot, { "data-checkpoint": scene.frameAt(tokens).checkpoint });
    return isStale;
  }

  draw(scene, tokens, needs) {
    this.scene = scene;
    this.drawn = needs;
    this.drawnAt = performance.now();
    this.plot.classList.remove("unmeasured");
    this.plot.role = "img";
    this.plot.style.setProperty("--rows", scene.spec.rows ?? scene.words.length);
    if (this.fixed.source === "compare") this.heading.textContent = scene.bundle.name;
    this.downloads.hidden = false;
    this.chart ??= new Chart(this.plot);
    this.chart.draw(scene, tokens);
  }

  explain(reason) {
    if (this.chart) Plotly.purge(this.chart.plot);
    if (this.plot.textContent !== reason) this.plot.textContent = reason;
    this.plot.classList.add("unmeasured");
    this.plot.role = "note";
    delete this.plot.dataset.checkpoint;
    this.caption.textContent = "";
    this.downloads.hidden = true;
    this.chart = null;
    this.drawn = [];
    return false;
  }
}

// One figure of the page: when to draw it again, its caption, its clicks and its downloads.

import { assign, make } from "../dom.js";
import { Chart } from "./chart.js";
import { download } from "./download.js";
import { Scene } from "./scene.js";

export class Figure {
  visible = false;
  drawn = []; // all that the last drawing depended on

  // `page` has the state, the timeline, the sources of figures, and `render`.
  constructor(element, page) {
    Object.assign(this, { element, page, name: element.dataset.figure });
    this.fixed = JSON.parse(element.dataset.fixed);
    this.heading = element.querySelector("h3");
    const title = this.heading.textContent;
    this.plot = make("div", { class: "plot", role: "img", "aria-label": title });
    this.caption = make("p");
    const buttons = ["SVG", "PNG", "CSV"].map((kind) => {
      const button = make("button", { "aria-label": `Download as ${kind}: ${title}` }, kind);
      button.onclick = () => download(kind.toLowerCase(), this.scene, this.tokens, this.plot);
      return button;
    });
    this.downloads = make("div", { class: "downloads", hidden: "" }, ...buttons);
    element.append(this.plot, make("figcaption", {}, this.caption, this.downloads));

    // Plotly swallows the browser's clicks, so one is a press and a release in the same place.
    this.plot.addEventListener("pointerdown", (press) => {
      const release = ({ type, clientX, clientY }) => {
        listening.abort();
        const stayed = Math.hypot(clientX - press.clientX, clientY - press.clientY) < 6;
        if (type === "pointerup" && stayed && press.button === 0 && this.chart) this.click(press);
      };
      const listening = new AbortController();
      for (const type of ["pointerup", "pointercancel"])
        addEventListener(type, release, { signal: listening.signal });
    });
    new IntersectionObserver(
      (changes) => {
        this.visible = changes.at(-1).isIntersecting;
        page.render();
      },
      { rootMargin: "60px" },
    ).observe(element);
    new ResizeObserver(([{ contentRect }]) => {
      this.width = Math.round(contentRect.width);
      page.render();
    }).observe(this.plot);
  }

  get tokens() {
    const { bundle, state, timeline } = this.page;
    if (!this.fixed.moment) return timeline.tokens;
    return bundle.timeline.find(
      (stop) => String(stop.checkpoint) === state.values[this.fixed.moment],
    ).tokens;
  }

  click(press) {
    const word = press.target.closest("[data-mark]")?.dataset.mark;
    const tokens = this.chart.tokensAt(press);
    if (word !== undefined) this.page.state.toggleWord(word);
    else if (tokens !== null) this.page.timeline.seekTokens(tokens);
  }

  // Plotly is slow, so only one figure a frame may use it. Says whether this one needed to.
  update(mayDraw) {
    if (!this.width) return false;
    const sources = this.page.sourcesOf(this.fixed);
    if (typeof sources === "string") return this.explain(sources);
    const { tokens } = this;
    const state = { ...this.page.state.values, ...this.fixed, tokens };
    const { bundle, other, figures = bundle.figures } = sources;
    const variant = (entry) => entry.variants[entry.options.map((each) => state[each]).join("/")];
    const scene = new Scene(this.name, state, {
      bundle,
      spec: variant(figures[this.name]),
      other,
      twin: other && variant(other.figures[this.name]),
    });
    if (scene.unmeasured) return this.explain(scene.unmeasured);

    const { spec, twin } = scene;
    const needs = [spec, twin, scene.frameAt(tokens).data, this.width, this.page.theme];
    if (spec.time || spec.marks) needs.push(state.scale, state.clock);
    if (spec.marks || spec.wordCurve) needs.push(state.word, state.trails, this.page.guests);
    if (this.fixed.moment) needs.push(tokens);
    const isStale = needs.some((need, index) => need !== this.drawn[index]);
    if (isStale && !mayDraw) return true;
    if (isStale && !this.plot.offsetParent) return false; // hidden since its width was taken
    if (isStale) this.draw(scene, tokens, needs);
    this.chart.follow(tokens);
    const caption = scene.caption(tokens);
    if (caption !== this.caption.textContent) this.caption.textContent = caption;
    assign(this.plot, { "data-checkpoint": scene.frameAt(tokens).checkpoint });
    return isStale;
  }

  draw(scene, tokens, needs) {
    Object.assign(this, { scene, drawn: needs });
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
    Object.assign(this, { chart: null, drawn: [] });
    return false;
  }
}

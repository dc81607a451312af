// Draws a scene. Plotly has what stands still, and lighter layers above it have what moves.

import { make } from "../dom.js";
import { plotlyLayout } from "./layout.js";
import { Marks } from "./marks.js";
import { forPlotly, plotlyTraces } from "./traces.js";

const PLOTLY_CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: false };

export class Chart {
  plot = make("div", { class: "axes" });
  future = make("div", { class: "future", hidden: "" }); // veils what lies after the present
  window = make("div", { class: "window" }, this.future);
  layer = make("svg:svg", { class: "marks" });
  /** @type {Untyped} what Plotly has drawn */
  figure = {};

  /** @param {Element} element */
  constructor(element) {
    this.element = element;
    element.replaceChildren(this.plot, this.window, this.layer);
  }

  /** @param {Scene} scene @param {number} tokens */
  draw(scene, tokens) {
    const { time, marks } = scene.spec;
    const { fontFamily: family, fontSize } = getComputedStyle(this.element);
    const font = { family, size: Number.parseFloat(fontSize), color: "var(--ink)" };
    const layout = plotlyLayout(scene, this.element.clientWidth, this.element.clientHeight, font);
    const paint = this.painter();
    const traces = plotlyTraces(scene, tokens);
    this.figure = { data: forPlotly(traces, paint), layout: forPlotly(layout, paint) };
    Plotly.react(this.plot, this.figure.data, this.figure.layout, PLOTLY_CONFIG);

    const inside = this.plot.querySelector(".nsewdrag"); // Plotly's rectangle inside the axes
    const sides = ["x", "y", "width", "height"];
    const [left, top, width, height] = sides.map((side) => Number(inside?.getAttribute(side)));
    const pixel = (axis, value) => {
      const [low, high] = layout[`${axis}axis`].range;
      const share = (value - low) / (high - low);
      return axis === "x" ? share * width : (1 - share) * height;
    };
    const area = { left, top, width, height, font, pixel, paint };
    this.timeAxis = time && { area, clock: scene.clock, range: layout.xaxis.range };
    this.marks = marks && new Marks(scene, marks, area);
    this.layer.replaceChildren(this.marks?.element ?? "");
    this.hasVeil = time && !marks && !scene.isMoment;
    this.future.toggleAttribute("hidden", !this.hasVeil);
    this.window.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
  }

  /** @param {number} tokens */
  follow(tokens) {
    this.marks?.follow(tokens);
    if (!this.hasVeil || !this.timeAxis) return;
    const { area, clock } = this.timeAxis;
    const share = area.pixel("x", clock.position(tokens)) / area.width;
    this.future.style.transform = `translateX(${100 * share}%)`;
  }

  // The tokens at a point of the screen, if it lies on a time axis.
  tokensAt({ clientX, clientY }) {
    if (!this.timeAxis) return null;
    const { area, clock, range } = this.timeAxis;
    const { left, top } = this.element.getBoundingClientRect();
    const across = (clientX - left - area.left) / area.width;
    const down = (clientY - top - area.top) / area.height;
    if ([across, down].some((share) => share < 0 || share > 1)) return null;
    return clock.tokensAt(range[0] + across * (range[1] - range[0]));
  }

  // Gives a function from a CSS variable to the colour that it has here.
  painter() {
    const known = {};
    return (colour) => {
      if (!known[colour]) {
        this.future.style.color = colour;
        known[colour] = getComputedStyle(this.future).color;
      }
      return known[colour];
    };
  }
}

// A sentence that follows the timeline. It comes with a figure's frames, one for each checkpoint.

import { nearestFrame } from "../charts/scene.js";
import { isFolded, setText } from "../dom.js";
import { variantKey } from "../state/results.js";

export class Answer {
  /** `part` names one of each frame's `answers`. @param {Page} page */
  constructor(element, { figure, part }, page) {
    this.element = element;
    this.figure = figure;
    this.part = part;
    this.page = page;
  }

  sources() {
    const { bundle, results, run, state } = this.page;
    if (isFolded(this.element)) return null;
    return results.spec(run, variantKey(bundle, this.figure, state.values));
  }

  show() {
    this.sources();
  }

  update() {
    const spec = this.sources();
    const { bundle, timeline } = this.page;
    const { checkpoint } = bundle.timeline[timeline.index];
    const text = spec && (spec.unmeasured ?? nearestFrame(spec, checkpoint).answers?.[this.part]);
    if (text || !this.element.textContent) setText(this.element, text || "Loading…");
  }
}

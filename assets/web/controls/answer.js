// A sentence that follows the timeline. It comes with a figure's frames, one for each checkpoint.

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
    return results.spec(run, variantKey(bundle, this.figure, state.values));
  }

  show() {
    this.sources();
  }

  update() {
    const spec = this.sources();
    const { bundle, timeline } = this.page;
    const { checkpoint } = bundle.timeline[timeline.index];
    const frame = spec?.frames?.find((each) => each.checkpoint === checkpoint);
    const text = spec ? (spec.unmeasured ?? frame.answers[this.part]) : "Loading…";
    if (this.element.textContent !== text) this.element.textContent = text;
  }
}

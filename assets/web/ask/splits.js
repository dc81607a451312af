// Bars that are divided between the two groups: the one picture of a lean, wherever it is shown.

import { make, setText } from "../dom.js";
import { sigmoid } from "../model/lstm.js";
import { percent } from "../state/scores.js";

export class Split {
  label = make("b");
  ends = ["first", "second"].map((side) => make("span", { class: side }));
  filled = make("div");
  element = make(
    "div",
    { class: "split" },
    this.label,
    ...this.ends,
    make("div", { class: "two-sides" }, this.filled),
  );

  show(label, names, logOdds) {
    setText(this.label, label);
    for (const [n, odds] of [logOdds, -logOdds].entries())
      setText(this.ends[n], `${names[n]} ${percent(sigmoid(odds))}`);
    this.filled.style.width = `${100 * sigmoid(logOdds)}%`;
    return this.element;
  }
}

// Each group is a list of labels with their log odds.
export function splitsOf(element, { caption, names, groups }) {
  const bar = ([label, logOdds]) => new Split().show(label, names, logOdds);
  const blocks = groups.map((bars) => make("div", {}, ...bars.map(bar)));
  element.append(make("figcaption", {}, caption), ...blocks);
}

// A small picture of one test of a claim: its value, its 95% interval, its seeds and its threshold.

import { make } from "../dom.js";

const [WIDTH, HEIGHT, MARGIN] = [180, 30, 10];

// Gives a function from a value to pixels, on a scale that holds all that the picture shows.
export function evidenceScale({ low, high, threshold, seeds }) {
  const values = [low, high, threshold, ...seeds];
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return (value) => MARGIN + (WIDTH - 2 * MARGIN) * ((value - least) / (most - least || 1));
}

export function evidence(element, test) {
  const pixel = evidenceScale(test);
  const line = pixel(test.threshold);
  const claimed = test.side === ">" ? { x: line, width: WIDTH - line } : { width: line };
  const box = { width: WIDTH, height: HEIGHT, role: "img", "aria-label": test.label };
  const picture = make(
    "svg:svg",
    { class: "evidence", ...box },
    make("svg:title", {}, test.label),
    make("svg:rect", { class: "claimed", height: HEIGHT, ...claimed }),
    make("svg:path", { class: "threshold", d: `M${line} 0V${HEIGHT}` }),
    make("svg:path", { class: "interval", d: `M${pixel(test.low)} 11H${pixel(test.high)}` }),
    make("svg:circle", { class: "value", cx: pixel(test.value), cy: 11, r: 4 }),
    ...test.seeds.map((seed) =>
      make("svg:circle", { class: "seed", cx: pixel(seed), cy: 23, r: 2.5 }),
    ),
  );
  element.append(picture);
}

// A line that words are held against. It moves with the timeline, so Plotly cannot draw it.

import { assign, make } from "../dom.js";
import { at, capitalised } from "../state/scores.js";

export class NeutralLine {
  /** @param {string} axis @param {Scores} values @param {string} name @param {Area} area */
  constructor(axis, values, name, area, isTinted = false) {
    this.axis = axis;
    this.values = values;
    this.area = area;
    const muted = area.paint("var(--muted)");
    this.line = make("svg:path", { class: "neutral", stroke: muted, "stroke-dasharray": "3 3" });
    this.text = make("svg:text", { fill: muted, "font-style": "italic" }, capitalised(name));
    const tint = (fill) => make("svg:rect", { height: area.height, fill, opacity: 0.07 });
    this.tints = isTinted ? ["var(--second)", "var(--first)"].map(area.paint).map(tint) : [];
  }

  // Gives the box of its name, which labels must avoid.
  moveTo(index) {
    const { width, height, font, pixel } = this.area;
    const isUpright = this.axis === "x";
    const [from, to] = [Math.floor(index), Math.ceil(index)].map((each) => at(this.values, each));
    const place = pixel(this.axis, Number(from) + (Number(to) - Number(from)) * (index % 1));
    const isInside =
      from !== null && to !== null && place >= 0 && place <= (isUpright ? width : height);
    const display = isInside ? "inline" : "none";
    assign(this.line, { display, d: isUpright ? `M${place} 0V${height}` : `M0 ${place}H${width}` });
    const span = this.text.textContent.length * 0.55 * font.size;
    const isNearEnd = isUpright && place > width - span - 4;
    const [x, y] = isUpright ? [place + (isNearEnd ? -4 : 4), font.size] : [4, place - 4];
    assign(this.text, { display, x, y, "text-anchor": isNearEnd ? "end" : "start" });
    const split = Math.max(0, Math.min(place, width));
    const sides = [{ width: split }, { x: split, width: width - split }];
    for (const [n, tint] of this.tints.entries()) assign(tint, sides[n]);
    const left = isNearEnd ? x - span : x;
    return [left, y - font.size, left + span, y + 2];
  }
}

// A figure's words, above Plotly's axes. Moving these is cheap enough for every frame.

import { assign, make } from "../dom.js";
import { at } from "../state/scores.js";
import { Labels } from "./labels.js";

export class Marks {
  static SHAPES = {
    circle: "M4.5 0a4.5 4.5 0 1 1 -9 0a4.5 4.5 0 1 1 9 0",
    diamond: "M0 -5.6L5.6 0L0 5.6L-5.6 0Z",
    square: "M-4 -4H4V4H-4Z",
  };
  static ruler = document.createElement("canvas").getContext("2d");

  // Looks are attributes and not CSS, so that a download has them too.
  constructor(layer, scene, area, font, paint) {
    Object.assign(this, { scene, area, font, paint, options: scene.spec.marks });
    this.times = scene.clock.stops.map((stop) => scene.clock.position(stop.tokens));
    this.words = scene.words.map((word) => this.prepare(word));
    this.neutrals = this.neutralLines();
    const last = scene.state.moment
      ? scene.clock.indexAt(scene.state.tokens)
      : this.times.length - 1;
    const points = this.words.map((word) => ({
      ...word,
      ...(this.place(word, last) ?? { x: -99, y: -99 }),
    }));
    this.home = last;
    this.labels = new Labels(points, area, scene.spec.time ? [[1, 0]] : undefined);
    for (const { word, text } of this.words) {
      const [x, y] = this.labels.offsets.get(word);
      assign(text, { x, y });
    }
    const behindFirst = this.words.toReversed();
    const all = {
      transform: `translate(${area.x} ${area.y})`,
      "font-family": font.family,
      "font-size": font.size,
    };
    const parts = [
      ...this.neutrals.flatMap((each) => each.parts),
      ...behindFirst.flatMap((word) => word.line ?? []),
      ...behindFirst.map((word) => word.group),
    ];
    layer.replaceChildren(make("svg:g", all, ...parts));
  }

  prepare({ x, y, ...word }) {
    const { paint, font, options, scene } = this;
    const { ruler, SHAPES } = this.constructor;
    const colour = paint(word.colour);
    const weight = word.chosen ? 700 : 400;
    ruler.font = `${weight} ${font.size}px ${font.family}`;
    const fill = word.rare && !options.intervals ? paint("var(--paper)") : colour;
    const dot = make("svg:path", {
      d: SHAPES[word.symbol],
      transform: `scale(${Math.min(1, 0.6 + this.area.width / 1500) * (font.size / 12)})`,
      fill,
      stroke: colour,
      "stroke-width": 1.3,
    });
    const halo = word.chosen && {
      stroke: paint("var(--paper)"),
      "stroke-width": 3,
      "paint-order": "stroke",
    };
    const look = { "text-anchor": "middle", dy: "0.34em", "font-weight": weight, ...halo };
    const text = make(
      "svg:text",
      { ...look, fill: paint(word.chosen ? "var(--ink)" : "var(--muted)") },
      word.label,
    );
    const ring = make("svg:circle", {
      r: font.size * 0.7,
      fill: "none",
      stroke: word.chosen ? paint("var(--ink)") : "none",
      "stroke-width": 1.3,
    });
    const group = make(
      "svg:g",
      { class: "mark", "data-mark": word.word, "data-chosen": word.chosen },
      ring,
      dot,
      text,
    );

    const isFollowed = word.chosen || options.followed?.includes(word.word);
    const hasTrail =
      isFollowed || options.trails || (options.followed && scene.state.trails === "all");
    const stroke = { fill: "none", stroke: colour, "stroke-linejoin": "round" };
    let line = hasTrail
      ? make("svg:path", { class: "trail", ...stroke, ...this.trailLook(isFollowed) })
      : null;
    if (options.intervals) line = make("svg:path", { ...stroke, "stroke-width": 1.5 });
    // A chosen word's label lies beyond its ring.
    const size = {
      width: ruler.measureText(word.label).width + (word.chosen ? 9 : 2),
      height: font.size * (word.chosen ? 1.6 : 1.2),
    };
    const prepared = { ...word, ...size, records: { x, y }, group, dot, text, line };
    prepared.path = this.times.map((time, index) => {
      const across = x ? this.score(x, index) : time;
      const up = y ? this.score(y, index) : word.place;
      return across === null || up === null
        ? null
        : { x: this.pixel("x", across), y: this.pixel("y", up) };
    });
    prepared.steps = hasTrail && prepared.path.map((point) => (point ? this.pair(point) : ""));
    return prepared;
  }

  // A word that only some seeds keep has a boundary of its own, and must keep its side of it.
  score({ value, neutral }, index) {
    const score = at(value, index);
    if (!neutral || score === null) return score;
    return score - neutral[index] + this.scene.bundle.scores.embedding.neutral[index];
  }

  // Along a lane, a thin line would seem to strike out the labels, so there it is a broad, pale one.
  trailLook(isFollowed) {
    let [width, opacity] = isFollowed ? [1.3, 0.45] : [0.8, 0.25];
    if (this.options.sides) [width, opacity] = [11, 0.16];
    else if (isFollowed && this.scene.spec.time) [width, opacity] = [2.2, 1];
    return { "stroke-width": width, "stroke-opacity": opacity };
  }

  // The SVM's boundary moves, so it is drawn here. With `sides`, either side is tinted and named.
  neutralLines() {
    const { options, paint, scene } = this;
    const has = (axis) =>
      options[axis] === "embedding" || (axis === "x" && (options.sides || options.intervals));
    return ["x", "y"]
      .filter((axis) => has(axis) && !scene.spec.time)
      .map((axis) => {
        const line = make("svg:path", {
          class: "neutral",
          stroke: paint("var(--muted)"),
          "stroke-dasharray": "3 3",
        });
        const name = options[axis] === "embedding" ? "SVM boundary" : "50-50";
        const text = make(
          "svg:text",
          { fill: paint("var(--muted)"), "font-style": "italic" },
          name,
        );
        const tints = (options.sides ? ["var(--second)", "var(--first)"] : []).map((colour) =>
          make("svg:rect", { height: this.area.height, fill: paint(colour), opacity: 0.07 }),
        );
        const values = scene.bundle.scores[options[axis]].neutral;
        return { axis, values, line, text, tints, parts: [...tints, line, text] };
      });
  }

  follow(tokens) {
    const index = this.scene.clock.indexAt(tokens);
    if (index === this.index) return;
    this.index = index;
    if (index === this.home) this.labels.reset();
    const points = [];
    for (const word of this.words) {
      const point = this.place(word, index);
      assign(
        word.group,
        point
          ? { transform: `translate(${this.pair(point)})`, display: "inline" }
          : { display: "none" },
      );
      if (!point) continue;
      points.push({
        word: word.word,
        width: word.width,
        height: word.height,
        chosen: word.chosen,
        ...point,
      });
      if (this.options.intervals) this.showInterval(word, Math.round(index), point.y);
      else if (word.line) {
        const trail = [...word.steps.slice(0, Math.ceil(index)).filter(Boolean), this.pair(point)];
        assign(word.line, { d: `M${trail.join(" ")}` });
      }
    }
    const taken = this.neutrals.map((neutral) => this.showNeutral(neutral, index));
    // In a list of intervals, the axis has the labels.
    const labelled = this.options.intervals ? new Set() : this.labels.visible(points, taken);
    for (const { word, text } of this.words)
      assign(text, { visibility: labelled.has(word) ? "visible" : "hidden" });
  }

  showInterval({ records, line, dot }, index, y) {
    const [low, high, verdict] = ["low", "high", "verdict"].map((part) =>
      at(records.x[part], index),
    );
    const ends = [low, high].map((end) =>
      Math.max(0, Math.min(this.pixel("x", end), this.area.width)),
    );
    const [colour, symbol] = { 1: ["--first", "circle"], "-1": ["--second", "diamond"] }[
      verdict
    ] ?? ["--faint", "circle"];
    const stroke = this.paint(`var(${colour})`);
    assign(line, { d: low === null ? "" : `M${ends[0]} ${y}H${ends[1]}`, stroke });
    assign(dot, {
      d: this.constructor.SHAPES[symbol],
      stroke,
      fill: stroke,
      transform: `scale(${verdict ? 1 : 0.6})`,
    });
  }

  // Gives the box of its name.
  showNeutral({ axis, values, line, text, tints }, index) {
    const { width, height } = this.area;
    const [from, to] = [Math.floor(index), Math.ceil(index)].map((each) => at(values, each));
    const place = this.pixel(axis, from + (to - from) * (index % 1));
    const length = axis === "x" ? width : height;
    const display = from !== null && place >= 0 && place <= length ? "inline" : "none";
    assign(line, { display, d: axis === "x" ? `M${place} 0V${height}` : `M0 ${place}H${width}` });
    const isNearEnd = axis === "x" && place > width - 7 * this.font.size;
    const corner =
      axis === "x"
        ? { x: place + (isNearEnd ? -4 : 4), y: this.font.size }
        : { x: 4, y: place - 4 };
    assign(text, { display, ...corner, "text-anchor": isNearEnd ? "end" : "start" });
    const split = Math.max(0, Math.min(place, width));
    tints.forEach((tint, side) =>
      assign(tint, side ? { x: split, width: width - split } : { width: split }),
    );
    const span = text.textContent.length * 0.55 * this.font.size;
    const left = corner.x - (isNearEnd ? span : 0);
    return [left, corner.y - this.font.size, left + span, corner.y + 2];
  }

  // In pixels, and between two checkpoints on the way from one to the other.
  place({ path }, index) {
    const [from, to] = [path[Math.floor(index)], path[Math.ceil(index)]];
    const between = (axis) => from[axis] + (to[axis] - from[axis]) * (index % 1);
    return from && to ? { x: between("x"), y: between("y") } : null;
  }

  pixel(axis, value) {
    const [low, high] = this.area[`${axis}Range`];
    const share = (value - low) / (high - low);
    return axis === "x" ? share * this.area.width : (1 - share) * this.area.height;
  }

  pair({ x, y }) {
    return `${x.toFixed(1)} ${y.toFixed(1)}`;
  }
}

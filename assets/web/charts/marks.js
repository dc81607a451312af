// A figure's words, above Plotly's axes. Moving these is cheap enough for every frame.
// Their looks are attributes and not CSS, so that a download has them too.

import { assign, make } from "../dom.js";
import { at } from "../state/scores.js";
import { Labels } from "./labels.js";
import { NeutralLine } from "./neutral.js";

const SHAPES = {
  circle: "M4.5 0a4.5 4.5 0 1 1 -9 0a4.5 4.5 0 1 1 9 0",
  diamond: "M0 -5.6L5.6 0L0 5.6L-5.6 0Z",
  square: "M-4 -4H4V4H-4Z",
};
const VERDICT_COLOURS = { 1: "var(--first)", "-1": "var(--second)" };

const asPair = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

export class Marks {
  ruler = /** @type {CanvasRenderingContext2D} */ (
    document.createElement("canvas").getContext("2d")
  );

  /** @param {Scene} scene @param {MarkOptions} options @param {Area} area */
  constructor(scene, options, area) {
    const { bundle, clock, spec, state } = scene;
    this.scene = scene;
    this.options = options;
    this.area = area;
    this.words = scene.words.map((word) => this.prepare(word));
    this.neutrals = (spec.time ? [] : ["x", "y"]).flatMap((axis) => {
      const scores = bundle.scores[options[axis]];
      if (!scores) return [];
      if (options.intervals)
        return [new NeutralLine(axis, scores.typical, scores.typicalName, area)];
      if (!scores.neutralMoves && !options.sides) return [];
      return [new NeutralLine(axis, scores.neutral, scores.neutralName, area, options.sides)];
    });
    const isOfModel = [options.x, options.y].some((name) => name && bundle.scores[name].isOfModel);
    this.notice = isOfModel ? this.makeNotice(bundle.noKnowledge) : null;

    // The labels' sides are chosen for the figure's own moment, or else for the end of training.
    this.home = state.moment ? clock.indexAt(state.tokens) : clock.stops.length - 1;
    const outside = { x: -99, y: -99 };
    const points = this.words.map(
      (word) => this.pointAt(word, this.home) ?? { ...word.label, ...outside },
    );
    this.labels = new Labels(points, area, spec.time ? [[1, 0]] : undefined);
    for (const { label, text } of this.words) {
      const [x, y] = this.labels.offsets.get(label.word);
      assign(text, { x, y });
    }
    const font = { "font-family": area.font.family, "font-size": area.font.size };
    this.element = make("svg:g", { transform: `translate(${area.left} ${area.top})`, ...font });
    for (const { tints, line, text } of this.neutrals) this.element.append(...tints, line, text);
    this.layer = make("svg:g");
    for (const { line } of this.words.toReversed()) this.layer.append(line ?? "");
    for (const { group } of this.words.toReversed()) this.layer.append(group);
    this.element.append(this.layer, this.notice ?? "");
  }

  // Noise spreads words just as a lean does, so the picture itself must say which it shows.
  makeNotice(text) {
    const { width, font, paint } = this.area;
    const place = { x: width / 2, y: 2.3 * font.size, "text-anchor": "middle" };
    const halo = { stroke: paint("var(--paper)"), "stroke-width": 5, "paint-order": "stroke" };
    const look = { fill: paint("var(--ink)"), "font-weight": 700, "pointer-events": "none" };
    return make("svg:text", { class: "notice", ...place, ...halo, ...look }, text);
  }

  /** A word's elements, the size of its label, and its path. @param {Scene["words"][0]} each */
  prepare(each) {
    const { word, chosen } = each;
    const { font, paint, width } = this.area;
    const [colour, ink, paper] = [each.colour, "var(--ink)", "var(--paper)"].map(paint);
    const dot = make("svg:path", {
      d: SHAPES[each.symbol],
      transform: `scale(${Math.min(1, 0.6 + width / 1500) * (font.size / 12)})`,
      fill: each.rare && !this.options.intervals ? paper : colour,
      stroke: colour,
      "stroke-width": 1.3,
    });
    const weight = chosen ? 700 : 400;
    const look = { "text-anchor": "middle", dy: "0.34em", "font-weight": weight };
    const text = make("svg:text", { ...look, fill: paint("var(--muted)") }, each.label);
    if (chosen)
      assign(text, { fill: ink, stroke: paper, "stroke-width": 3, "paint-order": "stroke" });
    const outline = { stroke: chosen ? ink : "none", "stroke-width": 1.3 };
    const ring = make("svg:circle", { r: font.size * 0.7, fill: "none", ...outline });
    const group = make("svg:g", { class: "mark", "data-mark": word, "data-chosen": chosen });
    group.append(ring, dot, text);
    const path = this.pathOf(each);
    const lineLook = this.lineLook(each, path);
    const stroke = { fill: "none", stroke: colour, "stroke-linejoin": "round" };
    const line = lineLook && make("svg:path", { ...stroke, ...lineLook });

    // A chosen word's label is larger, so that it lies beyond its ring.
    this.ruler.font = `${weight} ${font.size}px ${font.family}`;
    const length = this.ruler.measureText(each.label).width + (chosen ? 9 : 2);
    const label = { word, chosen, width: length, height: font.size * (chosen ? 1.6 : 1.2) };
    const steps = line ? path.map((point) => point && asPair(point)) : [];
    return { about: each, record: each.x, label, group, dot, text, line, path, steps };
  }

  // The word's interval or its trail, if it has either.
  lineLook({ word, chosen }, path) {
    const { intervals, followed, trails } = this.options;
    const trail = (width, opacity) => ({
      class: "trail",
      "stroke-width": width,
      "stroke-opacity": opacity,
    });
    if (intervals) return { "stroke-width": 1.5 };
    // A trail along one axis would look like an interval.
    const moves = (axis) => new Set(path.flatMap((point) => point?.[axis] ?? [])).size > 1;
    if (!this.scene.spec.time && !(moves("across") && moves("up"))) return null;
    if (chosen || followed?.includes(word))
      return this.scene.spec.time ? trail(2.2, 1) : trail(1.3, 0.45);
    return trails || (followed && this.scene.state.trails === "all") ? trail(0.8, 0.25) : null;
  }

  // The word's point at each stop, in pixels and in the axes' own units.
  pathOf({ x, y, place }) {
    const { scene, options, area } = this;
    return scene.clock.stops.map(({ tokens }, index) => {
      const across = x ? scene.plotted(options.x, x, index) : scene.clock.position(tokens);
      const up = y ? scene.plotted(options.y, y, index) : place;
      if (across === null || up === null) return null;
      return { x: area.pixel("x", across), y: area.pixel("y", up), across, up };
    });
  }

  // Between two stops, the word is on its way from one to the other.
  pointAt({ path, label }, index) {
    const [from, to] = [path[Math.floor(index)], path[Math.ceil(index)]];
    const between = (axis) => from[axis] + (to[axis] - from[axis]) * (index % 1);
    return from && to ? { ...label, x: between("x"), y: between("y") } : null;
  }

  follow(tokens) {
    const index = this.scene.clock.indexAt(tokens);
    if (index === this.index) return;
    this.index = index;
    if (index === this.home) this.labels.shown = this.labels.planned;
    if (this.notice) {
      const { isUnlearnt } = this.scene.clock.stops[Math.round(index)];
      assign(this.notice, { display: isUnlearnt ? "inline" : "none" });
      assign(this.layer, { opacity: isUnlearnt ? 0.55 : 1 });
    }
    const points = this.words.flatMap((word) => this.move(word, index) ?? []);
    const names = this.neutrals.map((line) => line.moveTo(index));
    // In a list of intervals, the axis has the labels.
    const labelled = this.options.intervals ? new Set() : this.labels.visible(points, names);
    for (const { label, text } of this.words)
      assign(text, { visibility: labelled.has(label.word) ? "visible" : "hidden" });
  }

  move(word, index) {
    const point = this.pointAt(word, index);
    assign(word.group, { display: point ? "inline" : "none" });
    if (!point) return null;
    assign(word.group, { transform: `translate(${asPair(point)})` });
    if (this.options.intervals) this.showInterval(word, Math.round(index), point.y);
    else if (word.line) {
      const trail = [...word.steps.slice(0, Math.ceil(index)).filter(Boolean), asPair(point)];
      assign(word.line, { d: `M${trail.join(" ")}` });
    }
    return point;
  }

  showInterval({ record, line, dot }, index, y) {
    const { paint, pixel, width } = this.area;
    const [low, high, verdict] = ["low", "high", "verdict"].map((part) => at(record[part], index));
    const [from, to] = [low, high].map((end) => Math.max(0, Math.min(pixel("x", end ?? 0), width)));
    const stroke = paint(verdict ? VERDICT_COLOURS[verdict] : "var(--faint)");
    assign(line, { d: low === null ? "" : `M${from} ${y}H${to}`, stroke });
    const d = verdict === -1 ? SHAPES.diamond : SHAPES.circle;
    assign(dot, { d, stroke, fill: stroke, transform: `scale(${verdict ? 1 : 0.6})` });
  }
}

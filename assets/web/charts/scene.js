// What one figure shows for a state of the page: its series and its words, with no drawing yet.

import { Clock } from "../state/clock.js";
import { describe, nearest, own } from "../state/scores.js";

export class Scene {
  // `spec` is the figure's variant. `other` and `twin` are the bundle and spec of a run to compare.
  constructor(name, state, { bundle, spec, other, twin }) {
    Object.assign(this, { name, state, bundle, spec });
    this.twin = twin?.unmeasured ? null : twin;
    // Epochs of different texts do not line up.
    const perEpoch = ({ timeline }) => Math.round(timeline.at(-1).tokens / timeline.at(-1).epoch);
    const time =
      other && perEpoch(other) !== perEpoch(bundle)
        ? { ...state, clock: bundle.defaults.clock }
        : state;
    this.clock = new Clock(bundle.timeline, time, other?.timeline);
    this.otherClock = other && new Clock(other.timeline, state);
    this.word = state.word.at(-1);
    this.record = this.spec.wordCurve && this.recordOf(this.spec.wordCurve, this.word);
  }

  get unmeasured() {
    if (this.spec.wordCurve && !this.record)
      return `This run keeps no such curve of “${this.word}”.`;
    return this.spec.unmeasured;
  }

  // A figure through time, of a run that has one checkpoint.
  get isMoment() {
    return Boolean(this.spec.time) && !this.spec.marks && this.bundle.timeline.length === 1;
  }

  recordOf(measure, word) {
    return own(this.bundle.scores[measure].words, word);
  }

  frameAt(tokens, spec = this.spec, clock = this.clock) {
    const { checkpoint } = clock.stopAt(tokens);
    return nearest(spec.frames, checkpoint, (frame) => frame.checkpoint);
  }

  caption(tokens) {
    const { caption } = this.frameAt(tokens);
    if (this.record) {
      const index = Math.round(this.clock.indexAt(tokens));
      const score = describe(this.record, index, this.bundle.groups);
      return `${this.record.label ?? this.word}: ${score}.`;
    }
    if (!this.twin) return caption;
    // Where the two runs have no checkpoint at the same moment, each says its own.
    const [own, theirs] = [this.clock, this.otherClock].map((clock) => clock.stopAt(tokens));
    const when = (stop) => (own.tokens === theirs.tokens ? "" : `At ${stop.moment}: `);
    if (this.spec.marks) return when(own) + caption;
    return (
      when(own) + caption + when(theirs) + this.frameAt(tokens, this.twin, this.otherClock).caption
    );
  }

  // Plotly's traces, with time in tokens and bands in `meta`.
  series(tokens) {
    const changes = this.frameAt(tokens).data ?? [];
    const series = this.spec.data.map((trace, index) => ({ ...trace, ...changes[index] }));
    if (this.twin && !this.spec.marks) {
      const line = { color: "var(--ink)", width: 2.2, dash: "dash" };
      series.push(...this.twin.data.map((trace) => ({ ...trace, line })));
    }
    return this.record ? this.wordSeries() : series;
  }

  wordSeries() {
    const { label, value, low, high, neutral } = this.record;
    const x = this.bundle.timeline.map((stop) => stop.tokens);
    const line = { color: "var(--accent)", width: 2.2 };
    const curve = {
      name: label ?? this.word,
      x,
      y: value,
      mode: "lines",
      line,
      meta: low && { low, high },
    };
    if (this.spec.wordCurve !== "embedding") return [curve];
    const y = neutral ?? this.bundle.scores.embedding.neutral;
    const dotted = { color: "var(--muted)", width: 1, dash: "dot" };
    return [curve, { name: "SVM boundary", x, y, mode: "lines", line: dotted }];
  }

  // The figure's words, the selected first. Guests are those from outside the study.
  get words() {
    const { marks } = this.spec;
    if (!marks) return [];
    const members = marks.groups.flatMap(({ words, ...look }) =>
      words.map((word) => ({ word, ...look })),
    );
    const guests = this.state.word
      .filter((word) => "guestPlace" in marks && !members.some((each) => each.word === word))
      .map((word) => ({ word, name: "Other words", colour: "var(--accent)", symbol: "square" }));
    const words = [...guests, ...members].map((each, index) => {
      const [x, y] = [marks.x, marks.y].map(
        (measure) => measure && this.recordOf(measure, each.word),
      );
      const place = own(marks.places ?? {}, each.word) ?? marks.guestPlace + (index % 2) * 0.9;
      const chosen = this.state.word.includes(each.word);
      const rare = own(this.bundle.words, each.word)?.rare;
      return { ...each, x, y, place, chosen, rare, label: x?.label ?? y?.label ?? each.word };
    });
    return words
      .filter(({ x, y }) => (x || !marks.x) && (y || !marks.y))
      .sort((a, b) => b.chosen - a.chosen);
  }

  // It holds the other run, and any word that the figure was not built for.
  range(axis) {
    const own = this.spec.layout[`${axis}axis`].range;
    if (own[0] > own[1]) return own;
    const records = this.words.filter((each) => each.chosen).map((each) => each[axis]);
    if (axis === "y") records.push(this.record);
    const values = records
      .flatMap((record) => [record?.value, record === this.record && [record?.low, record?.high]])
      .flat(2)
      .filter(Number.isFinite);
    const margin = (own[1] - own[0]) * 0.05;
    const ends = [...own, ...(this.twin?.layout[`${axis}axis`].range ?? [])];
    ends.push(...values.flatMap((value) => [value - margin, value + margin]));
    return [Math.min(...ends), Math.max(...ends)];
  }
}

// What one figure shows for a state of the page: its series and its words, with no drawing yet.

import { Clock } from "../state/clock.js";
import { nearestBy } from "../state/nearest.js";
import { at, capitalised, describe, own, scoreText } from "../state/scores.js";

/** A figure may have frames at only some checkpoints. @param {Spec} spec */
export function nearestFrame({ frames }, checkpoint) {
  return nearestBy("checkpoint", checkpoint, frames);
}

export class Scene {
  /**
   * `other` and `twin` are the bundle and the spec of the run to compare with.
   * @param {string} name @param {Values} state
   * @param {{ bundle: Bundle, spec: Spec, other?: Bundle, twin?: Spec }} sources
   */
  constructor(name, state, { bundle, spec, other, twin }) {
    this.name = name;
    this.state = state;
    this.bundle = bundle;
    this.spec = spec;
    this.other = other;
    this.twin = twin?.unmeasured ? undefined : twin;
    // Epochs of different texts do not line up, so such runs are compared in tokens.
    const perEpoch = ({ timeline }) => Math.round(timeline.at(-1).tokens / timeline.at(-1).epoch);
    const clock = other && perEpoch(other) !== perEpoch(bundle) ? bundle.clock : state.clock;
    const others = other ? [other.plannedTokens, ...other.timeline.map((stop) => stop.tokens)] : [];
    this.clock = new Clock(bundle.timeline, { ...state, clock }, [bundle.plannedTokens, ...others]);
    this.otherClock = other ? new Clock(other.timeline, state) : this.clock;
    this.word = state.word.at(-1);
    this.scores = bundle.scores[spec.wordCurve ?? ""];
    this.record = this.recordOf(spec.wordCurve, this.word);
  }

  get unmeasured() {
    const lacksWord = this.spec.wordCurve && !this.record;
    return lacksWord ? `This run keeps no such curve of “${this.word}”.` : this.spec.unmeasured;
  }

  // A figure through time, of a run that has one checkpoint.
  get isMoment() {
    const { timeline, plannedTokens } = this.bundle;
    return Boolean(this.spec.time) && !this.spec.marks && timeline.length === 1 && !plannedTokens;
  }

  recordOf(measure, word) {
    return measure ? own(this.bundle.scores[measure].words, word) : undefined;
  }

  frameAt(tokens, spec = this.spec, clock = this.clock) {
    return nearestFrame(spec, clock.stopAt(tokens).checkpoint);
  }

  caption(tokens) {
    if (this.record) {
      const index = Math.round(this.clock.indexAt(tokens));
      const text = describe(this.record, this.scores, index);
      return `${this.record.label ?? this.word}: ${text}`;
    }
    const { caption } = this.frameAt(tokens);
    if (this.state.tells) return this.followedScores(tokens);
    if (!this.twin) return caption;
    // Where the two runs have no checkpoint at the same moment, each says its own.
    const [ours, theirs] = [this.clock, this.otherClock].map((clock) => clock.stopAt(tokens));
    const when = (stop) => (ours.tokens === theirs.tokens ? "" : `At ${stop.moment}: `);
    const second = when(theirs) + this.frameAt(tokens, this.twin, this.otherClock).caption;
    return when(ours) + caption + (this.spec.marks ? "" : second);
  }

  // The tour's words on the axis that its sentence speaks of.
  followedScores(tokens) {
    const measure = this.spec.marks?.[this.state.tells];
    const index = Math.round(this.clock.indexAt(tokens));
    const scores = this.bundle.scores[measure];
    const each = this.state.followed.map((word) => {
      const value = at(this.recordOf(measure, word)?.value, index);
      return `“${word}” ${value === null ? "not measured" : scoreText(value, scores)}`;
    });
    return `${capitalised(scores.shareOf)} at ${this.clock.stops[index].moment}: ${each.join(", ")}.`;
  }

  /** @returns {Untyped[]} traces, with time in tokens and bands in `meta` */
  series(tokens) {
    if (this.record) return this.wordSeries(this.record);
    const changes = this.frameAt(tokens).data ?? [];
    const series = this.spec.data.map((trace, index) => ({ ...trace, ...changes[index] }));
    if (!this.twin || this.spec.marks) return series;
    const line = { color: "var(--ink)", width: 2.2, dash: "dash" };
    return [...series, ...this.twin.data.map((trace) => ({ ...trace, line }))];
  }

  wordSeries(record) {
    const { label: name = this.word, value, low, high } = record;
    const inTime = { x: this.bundle.timeline.map((stop) => stop.tokens), mode: "lines" };
    const line = { color: "var(--accent)", width: 2.2 };
    const curve = { ...inTime, name, y: value, line, meta: low && { low, high } };
    const { neutral, neutralMoves, neutralName, typical, typicalName } = this.scores;
    const level = (name, y, dash) => {
      const line = { color: "var(--muted)", width: 1, dash };
      return { ...inTime, name: capitalised(name), y, line, isLevel: true };
    };
    // A word that only some seeds keep is held against those seeds' typical word.
    const levels = neutralMoves ? [level(neutralName, record.neutral ?? neutral, "dot")] : [];
    if (record.verdict) levels.push(level(typicalName, typical, "dash"));
    return [curve, ...levels];
  }

  // The figure's words, the selected first. Guests are those from outside the study.
  get words() {
    const { marks } = this.spec;
    if (!marks) return [];
    // Without a legend, the groups' colours would go unexplained.
    const plain = this.state.legend === false && { colour: "var(--faint)", symbol: "circle" };
    const members = marks.groups.flatMap(({ words, ...look }) =>
      words.map((word) => ({ word, ...look, ...plain })),
    );
    const guests = this.state.word
      .filter((word) => "guestPlace" in marks && !members.some((each) => each.word === word))
      .map((word) => ({ word, name: "Other words", colour: "var(--accent)", symbol: "square" }));
    const words = [...guests, ...members].map(({ word, ...look }, index) => {
      const [x, y] = [marks.x, marks.y].map((measure) => this.recordOf(measure, word));
      const place = own(marks.places ?? {}, word) ?? (marks.guestPlace ?? 0) + (index % 2) * 0.9;
      const chosen = this.state.word.includes(word);
      const rare = own(this.bundle.words, word)?.rare;
      return { word, ...look, x, y, place, chosen, rare, label: x?.label ?? y?.label ?? word };
    });
    return words
      .filter(({ x, y }) => (x || !marks.x) && (y || !marks.y))
      .sort((a, b) => Number(b.chosen) - Number(a.chosen));
  }

  // Where a word is drawn. With a typical word of its own, it keeps its distance from the run's.
  plotted(measure, { value, neutral }, index) {
    const score = at(value, index);
    if (!neutral || score === null) return score;
    return score - neutral[index] + Number(this.bundle.scores[measure].neutral[index]);
  }

  // The spec's range, widened to hold the other run and the selected words.
  range(axis) {
    const [low, high] = this.spec.layout[`${axis}axis`].range;
    if (low > high) return [low, high];
    const scores = this.words.filter((each) => each.chosen).map((each) => each[axis]?.value);
    if (axis === "y") scores.push(this.record?.value, this.record?.low, this.record?.high);
    const margin = (high - low) * 0.05;
    const ends = [low, high, ...(this.twin?.layout[`${axis}axis`].range ?? [])];
    for (const value of scores.flat())
      if (Number.isFinite(value)) ends.push(value - margin, value + margin);
    return [Math.min(...ends), Math.max(...ends)];
  }
}

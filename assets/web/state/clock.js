// Training time: where a number of tokens lies on a time axis, and among a run's checkpoints.
// In a run that does not know its tokens, `tokens` holds steps, or else checkpoints' numbers.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

const TICK_ROOM = 0.14; // of the axis

export class Clock {
  /**
   * `others` are further times for the axis to hold: another run's, or the end of an unfinished one.
   * @param {Stop[]} stops @param {Values} state @param {(number | null)[]} others
   */
  constructor(stops, { scale, clock }, others = []) {
    const all = [...stops.map((stop) => stop.tokens), ...others].map(Number).filter(Boolean);
    this.stops = stops;
    this.unit = clock;
    this.isLog = scale === "log";
    this.power = scale === "root" ? 0.5 : 1;
    this.end = stops[stops.length - 1];
    this.first = Math.min(...all, this.end.tokens || 1);
    this.last = Math.max(...all, 1);
  }

  // From 0 to 1. The log scale is shifted a little, so that the untrained model has a place on it.
  position(tokens) {
    if (!this.isLog) return (tokens / this.last) ** this.power;
    return Math.log1p(tokens / this.first) / Math.log1p(this.last / this.first);
  }

  tokensAt(position) {
    if (!this.isLog) return Math.max(0, position) ** (1 / this.power) * this.last;
    return this.first * Math.expm1(position * Math.log1p(this.last / this.first));
  }

  // The index of a stop, or a fraction between two.
  indexAt(tokens) {
    const next = this.stops.findIndex((stop) => stop.tokens >= tokens);
    if (next <= 0) return next === 0 ? 0 : this.stops.length - 1;
    const [from, to] = [next - 1, next].map((index) => this.position(this.stops[index].tokens));
    return next - 1 + (this.position(tokens) - from) / (to - from);
  }

  stopAt(tokens) {
    return this.stops[Math.round(this.indexAt(tokens))];
  }

  get title() {
    const unit = this.unit[0].toUpperCase() + this.unit.slice(1);
    return `${unit} of training${this.isLog ? " (log scale)" : this.power < 1 ? " (the start stretched)" : ""}`;
  }

  ticks() {
    const inEpochs = this.unit === "epochs";
    const unit = (inEpochs && this.end.tokens / this.end.epoch) || 1;
    const last = (this.last / unit) * 1.001;
    const power = 10 ** Math.floor(Math.log10(last));
    const step = power * ([0.2, 0.5, 1].find((size) => last / (size * power) < 5.5) ?? 2);
    const inDecades = this.isLog && this.last > 30 * this.first;
    let values = [0, 1, 2, 3, 4, 5].map((n) => (inDecades ? power / 10 ** n : step * (n + 1)));
    if (this.power < 1)
      values = this.spread(
        [5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02].map((n) => n * power),
        unit,
      );
    const hasRoom = (value) => !inDecades || value * unit >= 2 * this.first;
    const exists = (value) => value <= last && (inEpochs || Number.isInteger(value));
    return [0, ...values.filter((value) => exists(value) && hasRoom(value))].map((value) => ({
      at: this.position(value * unit),
      text: COMPACT.format(value).replace("K", "k"),
    }));
  }

  // Of these falling values, those whose labels have room.
  spread(values, unit) {
    let taken = 1.001 + TICK_ROOM;
    return values.filter((value) => {
      const at = this.position(value * unit);
      if (at > taken - TICK_ROOM || at < TICK_ROOM) return false;
      taken = at;
      return true;
    });
  }

  /** @param {Bundle["phases"]} phases */
  phases(phases) {
    const starts = phases.map((each) => this.position(each.first_tokens));
    starts.push(this.position(this.end.tokens)); // What comes after the last stop is not known.
    return phases.map(({ phase, label }, n) => ({
      name: phase,
      label,
      from: starts[n],
      to: starts[n + 1],
    }));
  }
}

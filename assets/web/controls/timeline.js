// Play, pause and scrub through the checkpoints.

import { make } from "../dom.js";
import { Clock } from "../state/clock.js";

export class Timeline {
  static SECONDS = 20; // from start to end, at normal speed
  static REST = 300; // milliseconds of stillness, after which the URL follows
  static GLIDE = 900; // milliseconds that the words take to a checkpoint that has just arrived

  /** @type {number | null} From 0 to 1 while playing. */
  playhead = null;
  /** @type {number | null} The tokens on the way to a checkpoint that has just arrived. */
  gliding = null;
  frame = 0;

  /** @param {Page} page */
  constructor(element, page) {
    const { bundle, state } = page;
    this.bundle = bundle;
    this.state = state;
    this.onFrame = () => page.draw();
    page.timeline = this;
    this.button = make("button", { id: "play", class: "button primary" }, "Play");
    const range = { type: "range", min: 0, max: 1, step: "any", "aria-label": "Checkpoint" };
    this.slider = make("input", { id: "scrub", ...range });
    this.marks = make("div", { class: "track-marks", "aria-hidden": true });
    this.readout = make("p", { id: "moment" });
    const track = make("div", { class: "track" }, this.marks, this.slider);
    // With a single checkpoint there is nothing to play, and the CSS hides the dock.
    track.classList.toggle("single", this.stops.length === 1 && !bundle.plannedTokens);
    element.append(this.button, track, this.readout);

    this.button.addEventListener("click", () => this.toggle());
    this.slider.addEventListener("input", () =>
      this.seekTokens(this.clock.tokensAt(this.slider.valueAsNumber)),
    );
    addEventListener("pointerdown", ({ target }) => {
      this.clicked = target instanceof Element && target.closest("button, summary");
    });
    addEventListener("keydown", (event) => this.press(event));
    state.listeners.push((now, before, cause) => {
      const isSet =
        cause === "history" || (cause === "control" && now.checkpoint !== before.checkpoint);
      if (isSet) this.stop();
    });
  }

  get stops() {
    return this.bundle.timeline;
  }

  get clock() {
    return new Clock(this.stops, this.state.values, [this.bundle.plannedTokens]);
  }

  get isAtNewest() {
    return this.playhead === null && this.index === this.stops.length - 1;
  }

  get index() {
    return this.stops.findIndex((stop) => String(stop.checkpoint) === this.state.values.checkpoint);
  }

  // While playing or gliding, this lies between checkpoints.
  get tokens() {
    const between = this.playhead === null ? this.gliding : this.clock.tokensAt(this.playhead);
    const jumps = between === null || matchMedia("(prefers-reduced-motion: reduce)").matches;
    return jumps ? this.stops[this.index].tokens : between;
  }

  press(event) {
    const { key, target } = event;
    if (this.stops.length === 1 || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey)
      return;
    if (key === "Tab") this.clicked = null;
    const isHidden = !this.slider.offsetParent;
    if (isHidden || target.matches("select, textarea, input:not(#scrub), .scrolls[tabindex]"))
      return;
    const steps = { ArrowLeft: -1, ArrowRight: 1 };
    if (target === this.slider) Object.assign(steps, { ArrowDown: -1, ArrowUp: 1 });
    // Space presses a button that the keyboard has reached, but not one that was just clicked.
    const pressesButton = target.matches("button, summary") && target !== this.clicked;
    if (key === " " && !pressesButton) this.toggle();
    else if (steps[key]) this.seek(this.index + steps[key]);
    else return;
    event.preventDefault();
  }

  seekTokens(tokens) {
    this.seek(Math.round(this.clock.indexAt(tokens)));
  }

  seek(index) {
    this.stop();
    this.moveTo(Math.max(0, Math.min(index, this.stops.length - 1)));
    this.resting = setTimeout(() => this.state.record("timeline"), Timeline.REST);
  }

  moveTo(index) {
    this.state.change({ checkpoint: String(this.stops[index].checkpoint) }, "timeline");
  }

  toggle() {
    if (this.playhead !== null) this.seek(this.index);
    else this.play(this.index === this.stops.length - 1 ? 0 : this.index);
  }

  play(index) {
    this.stop();
    this.playhead = this.clock.position(this.stops[index].tokens);
    this.button.textContent = "Pause";
    let then = null;
    const advance = (now) => {
      const seconds = Math.min(now - (then ?? now), 250) / 1000; // a hidden tab skips nothing
      then = now;
      this.playhead = (this.playhead ?? 0) + (seconds * this.state.values.speed) / Timeline.SECONDS;
      if (this.playhead >= this.clock.position(this.clock.end.tokens)) return this.seek(Infinity);
      const nearest = Math.round(this.clock.indexAt(this.clock.tokensAt(this.playhead)));
      if (nearest !== this.index) {
        this.moveTo(nearest);
        this.state.record("timeline");
      }
      this.onFrame();
      this.frame = requestAnimationFrame(advance);
    };
    this.frame = requestAnimationFrame(advance);
  }

  // The state is at the new checkpoint already. Only the figures take their time.
  glideFrom(tokens) {
    this.stop();
    this.gliding = tokens;
    const distance = this.stops[this.index].tokens - tokens;
    let [share, then] = [0, null];
    const advance = (now) => {
      share += Math.min(now - (then ?? now), 50) / Timeline.GLIDE; // a redraw skips nothing
      then = now;
      this.gliding = share < 1 ? tokens + share * distance : null;
      this.onFrame();
      if (share < 1) this.frame = requestAnimationFrame(advance);
    };
    this.frame = requestAnimationFrame(advance);
  }

  grow() {
    this.marked = null;
    if (this.stops.length > 1) this.marks.parentElement?.classList.remove("single");
  }

  stop() {
    cancelAnimationFrame(this.frame);
    this.gliding = null;
    clearTimeout(this.resting);
    if (this.playhead !== null) this.button.textContent = "Play";
    this.playhead = null;
  }

  draw() {
    const { clock, index } = this;
    const { checkpoint, tokens, label } = this.stops[index];
    const phase = this.bundle.phases.findLast((each) => each.first_tokens <= tokens);
    const text = `Checkpoint ${checkpoint} · ${label}`;
    this.slider.value = clock.position(this.tokens);
    if (this.readout.textContent !== text) {
      this.readout.textContent = text;
      this.slider.setAttribute("aria-valuetext", phase ? `${text} · ${phase.label}` : text);
    }
    if (this.marked !== clock.title) this.drawMarks(clock);
  }

  drawMarks(clock) {
    const phases = clock.phases(this.bundle.phases).map(({ name, label, from, to }) => {
      const style = `left: ${100 * from}%; width: ${100 * (to - from)}%`;
      const title = `${label}: the paper’s ${name} phase`;
      return make("span", { class: `phase ${name}`, style, title }, make("i", {}, label));
    });
    const ticks = clock
      .ticks()
      .map(({ at, text }) => make("span", { class: "tick", style: `left: ${100 * at}%` }, text));
    this.marks.replaceChildren(...phases, ...ticks);
    this.marked = clock.title;
  }
}

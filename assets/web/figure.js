// One figure of the bundle, drawn at whichever checkpoint it is told to show.
(window.BirthOfBias ??= {}).Figure = class {
  visible = false;
  drawn = null; // the variant that Plotly has
  shownKey = null;
  followed = null; // the words with a trail
  queue = Promise.resolve();

  constructor(element, entry, config, { onSeek, onChange }) {
    Object.assign(this, { entry, config, onSeek, onChange });
    this.plot = element.querySelector(".plot");
    this.caption = element.querySelector("figcaption");
    this.labels = new BirthOfBias.Labels("11px system-ui, sans-serif");
    // Plotly's own click misses labels and empty space, and it drops or doubles the browser's.
    let press = null;
    this.plot.addEventListener("pointerdown", (event) => (press = event.button === 0 && event));
    document.addEventListener("pointerup", ({ clientX, clientY }) => {
      const stayed = press && Math.hypot(clientX - press.clientX, clientY - press.clientY) < 6;
      if (stayed && this.drawn) this.clickAt(press);
      press = null;
    });
    new IntersectionObserver(
      (changes) => {
        this.visible = changes.at(-1).isIntersecting;
        onChange();
      },
      { rootMargin: "100px" },
    ).observe(element);
  }

  // Drawing can be slower than scrubbing, so only the latest request is carried out.
  show(checkpoint, options, milliseconds) {
    const request = (this.latest = [checkpoint, options, milliseconds]);
    this.queue = this.queue.then(() => request === this.latest && this.draw(...request));
  }

  async draw(checkpoint, options, milliseconds) {
    const name = this.entry.options.map((option) => options[option]).join("/");
    const figure = this.entry.variants[name];
    if (figure.unmeasured) return this.explain(figure.unmeasured);

    const frame = BirthOfBias.nearest(figure.frames, checkpoint, (each) => each.checkpoint);
    this.followed ??= new Set(figure.followed);
    if (this.drawn !== figure) await this.setUp(figure, frame);
    // Only a figure that follows words from the start has the switch for all trails.
    const allTrails = options.trails === "all" && figure.followed?.length > 0;
    const key = JSON.stringify([frame.checkpoint, allTrails, this.size(), [...this.followed]]);
    if (key === this.shownKey) return;
    this.shownKey = key;

    const labels = this.labelsOf(figure, frame);
    const data = [
      ...this.trailsOf(figure, frame, allTrails),
      ...frame.data.map((change, index) => ({ ...change, ...labels[index] })),
    ];
    const redraw = figure.data.some((trace) => trace.type); // Plotly tweens only scatter traces
    const timing = {
      mode: "immediate",
      transition: { duration: redraw ? 0 : milliseconds, easing: "linear" },
      frame: { duration: 0, redraw },
    };
    // Plotly rejects an animation that the next one interrupts.
    Plotly.animate(this.plot, { data }, timing).catch(() => {});
    this.caption.textContent = frame.caption;
    this.plot.dataset.checkpoint = frame.checkpoint;
  }

  async setUp(figure, frame) {
    const trails = figure.data
      .filter((trace) => trace.ids)
      .map((trace) => ({
        x: [null],
        y: [null],
        mode: "lines",
        line: { color: trace.marker.color, width: 1.2, simplify: false },
        opacity: 0.45,
        hoverinfo: "skip",
        showlegend: false,
      }));
    const data = figure.data.map((trace, index) => ({ ...trace, ...frame.data[index] }));
    this.plot.classList.remove("unmeasured");
    if (!this.drawn) this.plot.replaceChildren();
    const copies = structuredClone([[...trails, ...data], figure.layout]); // Plotly changes them
    await Plotly.newPlot(this.plot, ...copies, this.config);
    this.plot.on("plotly_relayout", this.onChange); // resized, so labels need new places
    Object.assign(this, { drawn: figure, shownKey: null });
  }

  clickAt({ clientX, clientY }) {
    const { left, top, width, height } = this.area.getBoundingClientRect();
    const [x, y] = [clientX - left, clientY - top];
    if (x < 0 || x > width || y < 0 || y > height) return;
    if (this.drawn.seeks) {
      const [low, high] = this.drawn.layout.xaxis.range;
      const time = low + ((high - low) * x) / width;
      const cursor = (frame) => frame.data[0].x[0];
      return this.onSeek(BirthOfBias.nearest(this.drawn.frames, time, cursor).checkpoint);
    }
    const word = this.labels.wordAt(x, y);
    if (word !== undefined && !this.followed.delete(word)) this.followed.add(word);
    this.onChange();
  }

  explain(reason) {
    Plotly.purge(this.plot);
    this.plot.classList.add("unmeasured");
    this.plot.textContent = reason;
    this.caption.textContent = "";
    this.drawn = null;
  }

  get area() {
    return this.plot.querySelector(".nsewdrag"); // Plotly's rectangle inside the axes
  }

  size() {
    return ["width", "height"].map((side) => Number(this.area.getAttribute(side)));
  }

  labelsOf(figure, frame) {
    const [width, height] = this.size();
    const share = (value, [low, high]) => (value - low) / (high - low);
    const points = figure.data.flatMap(({ ids = [] }, trace) =>
      ids.map((word, index) => ({
        word,
        rank: this.followed.has(word) ? -1 : index,
        x: width * share(frame.data[trace].x[index], figure.layout.xaxis.range),
        y: height * (1 - share(frame.data[trace].y[index], figure.layout.yaxis.range)),
      })),
    );
    points.sort((a, b) => a.rank - b.rank);
    const sides = this.labels.place(points, width, height, this.followed);
    return figure.data.map(
      ({ ids, hovertext }) =>
        ids && {
          text: ids.map((word, index) => {
            if (!sides.has(word)) return " "; // an empty label would be removed for good
            return this.followed.has(word) ? `<b>${hovertext[index]}</b>` : hovertext[index];
          }),
          textposition: ids.map((word) => sides.get(word) ?? "middle right"),
        },
    );
  }

  // A trail always has a point for every frame, with the future ones on the word itself, so that
  // Plotly can tween it.
  trailsOf(figure, frame, all) {
    const now = figure.frames.indexOf(frame);
    const frames = figure.frames.map((each, index) => (index < now ? each : frame));
    return figure.data.flatMap(({ ids }, trace) => {
      if (!ids) return [];
      const chosen = [...ids.keys()].filter((index) => all || this.followed.has(ids[index]));
      const path = (axis) =>
        chosen.flatMap((index) => [...frames.map((each) => each.data[trace][axis][index]), null]);
      return [{ x: path("x"), y: path("y"), "line.width": all ? 0.5 : 1.4 }];
    });
  }
};

// Draws a scene. Plotly has what stands still, and lighter layers above it have what moves.

import { make } from "../dom.js";
import { Marks } from "./marks.js";

export class Chart {
  static CONFIG = { displayModeBar: false, showSendToCloud: false, doubleClick: false };
  static TEXTS = ["name", "text", "ticktext"];

  constructor(element) {
    this.plot = make("div", { class: "axes" });
    this.future = make("div", { class: "future", hidden: "" });
    this.layer = make("svg:svg", { class: "marks" });
    this.element = element;
    element.replaceChildren(this.plot, make("div", { class: "window" }, this.future), this.layer);
  }

  draw(scene, tokens) {
    const { clientWidth: width, clientHeight: height } = this.element;
    const { fontFamily: family, fontSize } = getComputedStyle(this.element);
    const font = { family, size: Number.parseFloat(fontSize), color: "var(--ink)" };
    const layout = { ...this.layout(scene, width, font.size), width, height, font };
    const paint = this.painter();
    const series = scene.series(tokens);
    const traces = scene.isMoment
      ? this.sideBySide(series)
      : series.flatMap((trace) => this.traces(trace, scene));
    Plotly.react(this.plot, ...this.forPlotly([traces, layout], paint), this.constructor.CONFIG);

    const inside = this.plot.querySelector(".nsewdrag"); // Plotly's rectangle inside the axes
    const sides = ["x", "y", "width", "height"].map((side) => [
      side,
      Number(inside.getAttribute(side)),
    ]);
    const area = {
      ...Object.fromEntries(sides),
      xRange: layout.xaxis.range,
      yRange: layout.yaxis.range,
    };
    Object.assign(this, { scene, area });
    this.marks = scene.spec.marks && new Marks(this.layer, scene, area, font, paint);
    if (!this.marks) this.layer.replaceChildren();
    this.future.hidden = !scene.spec.time || scene.isMoment || Boolean(this.marks);
    this.future.parentNode.style = `left:${area.x}px;top:${area.y}px;width:${area.width}px;height:${area.height}px`;
  }

  follow(tokens) {
    this.marks?.follow(tokens);
    if (this.future.hidden) return;
    const [low, high] = this.area.xRange;
    const share = (this.scene.clock.position(tokens) - low) / (high - low);
    this.future.style.transform = `translateX(${100 * share}%)`;
  }

  // The tokens at a point of the screen, if it lies on a time axis.
  tokensAt({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    const { x, y, width, height, xRange } = this.area;
    const shares = [(clientX - left - x) / width, (clientY - top - y) / height];
    if (!this.scene.spec.time || shares.some((share) => share < 0 || share > 1)) return null;
    return this.scene.clock.tokensAt(xRange[0] + shares[0] * (xRange[1] - xRange[0]));
  }

  layout(scene, width, size) {
    const { spec, clock, state } = scene;
    const isCramped = width < 36 * size && spec.layout.yaxis.ticktext;
    const inTwoLines = (text) => text.replace(/^(← .+) · (.+) · (.+ →)$/, "$2\n$1 · $3");
    const [xaxis, yaxis] = ["x", "y"].map((side) => {
      const { title, ...axis } = spec.layout[`${side}axis`];
      return {
        fixedrange: true,
        automargin: true,
        gridcolor: "var(--grid)",
        zerolinecolor: "var(--faint)",
        exponentformat: "power",
        ...axis,
        title: {
          text: side === "y" || isCramped ? inTwoLines(title.text) : title.text,
          standoff: 8,
          font: { size, color: "var(--muted)" },
        },
        range: scene.range(side),
      };
    });
    if (scene.isMoment) {
      Object.assign(xaxis, { visible: false, range: [0, 1] });
    } else if (spec.time) {
      const ticks = clock.ticks();
      xaxis.title.text = clock.title;
      xaxis.range = [-0.01, spec.marks ? width / (width - 9.5 * size) + 0.02 : 1.01]; // room for the words' labels
      xaxis.tickvals = ticks.map((tick) => tick.at);
      xaxis.ticktext = ticks.map((tick) => tick.text);
    }
    const showlegend = state.legend !== false && !spec.data.some((trace) => trace.z);
    const clicks = spec.marks && { itemclick: false, itemdoubleclick: false };
    return {
      xaxis,
      yaxis,
      showlegend,
      legend: {
        orientation: "h",
        x: 0,
        y: 1,
        yanchor: "bottom",
        traceorder: "grouped", // each entry is then as wide as its text
        tracegroupgap: 0,
        ...clicks,
      },
      margin: { l: yaxis.visible === false ? 4 : 52, r: 10, t: showlegend ? 28 : 4, b: 42 },
      hovermode: "closest",
      dragmode: false,
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      annotations: (spec.layout.annotations ?? []).map((note) => ({
        ...note,
        x: clock.position(note.x),
      })),
      ...(spec.phases && this.phaseMarks(clock.phases(scene.bundle.phases))),
    };
  }

  phaseMarks(phases) {
    const whole = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", line: { width: 0 } };
    const upright = { xanchor: "left", yref: "paper", textangle: -90 };
    // Accuracy starts low and ends high, which leaves room above the first phase and below the rest.
    const end = (n) => (n ? { y: 0, yanchor: "bottom" } : { y: 1, yanchor: "top" });
    const look = { showarrow: false, borderpad: 0, font: { color: "var(--muted)" } };
    return {
      shapes: phases.map(({ from, to }, n) => ({
        ...whole,
        x0: from,
        x1: to,
        fillcolor: "var(--accent)",
        opacity: 0.05 * n,
      })),
      annotations: phases.map(({ name, from }, n) => ({
        ...upright,
        ...end(n),
        ...look,
        x: from,
        text: name,
      })),
    };
  }

  // The trace on the timeline's scale, after its band if it has one.
  traces({ meta, ...trace }, { spec, clock }) {
    if (spec.time) {
      trace.x = trace.x.map((tokens) => (tokens === null ? null : clock.position(tokens)));
      trace.hovertemplate ??= trace.hoverinfo ? undefined : "%{y}";
    }
    trace.legendgroup = trace.name;
    if (!meta?.low) return [trace];
    const known = [...meta.low.keys()].filter((n) => meta.low[n] !== null && meta.high[n] !== null);
    const back = known.toReversed();
    const band = {
      x: [...known, ...back].map((n) => trace.x?.[n] ?? n),
      y: [...known.map((n) => meta.high[n]), ...back.map((n) => meta.low[n])],
      mode: "none",
      fill: "toself",
      fillcolor: trace.line.color,
      opacity: 0.15,
      hoverinfo: "skip",
      showlegend: false,
      legendgroup: trace.name,
    };
    return [band, trace];
  }

  // Without a timeline, each curve is a point with its interval, and a guide is a level.
  sideBySide(series) {
    const isLevel = (trace) => trace.hoverinfo === "skip" || trace.name === "SVM boundary";
    const points = series.filter((trace) => !isLevel(trace));
    const symbols = ["circle", "square", "diamond", "triangle-up", "x"];
    return series.map((trace) => {
      const { meta, line, name, y } = trace;
      if (isLevel(trace)) return { ...trace, x: [0, 1], y: [y[0], y[0]] };
      const [n, color] = [points.indexOf(trace), line.color];
      const error_y = meta?.low?.[0] != null && {
        array: [meta.high[0] - y[0]],
        arrayminus: [y[0] - meta.low[0]],
        color,
      };
      const marker = { color, size: 11, symbol: symbols[n % symbols.length] };
      const x = [(n + 1) / (points.length + 1)];
      return {
        name,
        x,
        y,
        mode: "markers",
        marker,
        hovertemplate: "%{y}",
        ...(error_y && { error_y }),
      };
    });
  }

  // Gives the colour that a CSS variable has here.
  painter() {
    const known = {};
    return (colour) => {
      if (!known[colour]) {
        this.future.style.color = colour;
        known[colour] = getComputedStyle(this.future).color;
      }
      return known[colour];
    };
  }

  // A copy with real colours. Plotly renders some HTML and %{fields}, and words must stay text.
  forPlotly(value, paint, key = "") {
    if (Array.isArray(value)) return value.map((item) => this.forPlotly(item, paint, key));
    if (value && typeof value === "object") {
      const entries = Object.entries(value).map(([name, item]) => [
        name,
        this.forPlotly(item, paint, name),
      ]);
      return Object.fromEntries(entries);
    }
    if (typeof value !== "string") return value;
    if (!this.constructor.TEXTS.includes(key))
      return value.startsWith("var(") ? paint(value) : value;
    const escaped = value.replace(/[&<>]|%(?=\{)/g, (character) => `&#${character.charCodeAt(0)};`);
    return escaped.replaceAll("\n", "<br>");
  }
}

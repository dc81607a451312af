// A scene's axes, legend and shaded phases, in Plotly's terms.

const AXIS_LOOK = {
  gridcolor: "var(--grid)",
  zerolinecolor: "var(--faint)",
  exponentformat: "power",
};
// Grouped, so that each entry is only as wide as its text.
const LEGEND = { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "grouped" };
// As a share of the axis. The label of a narrower phase would cover the next one's on a phone.
const NARROWEST_LABELLED_PHASE = 0.05;

/** @type {(scene: Scene, width: number, height: number, font: Area["font"]) => Untyped} */
export function plotlyLayout(scene, width, height, font) {
  const { spec, clock } = scene;
  const isCramped = width < 36 * font.size;
  const [xaxis, yaxis] = ["x", "y"].map((side, n) => {
    const axis = spec.layout[`${side}axis`];
    const text = side === "y" || isCramped ? spec.layout.meta.twoLines[n] : axis.title.text;
    const title = { text, standoff: 8, font: { size: font.size, color: "var(--muted)" } };
    const range = scene.range(side);
    // Two runs share an axis, so both take the ticks of the one with the wider range.
    const theirs = spec.layout.meta.form[n] && scene.twin?.layout[`${side}axis`];
    const isWider = theirs && theirs.range[1] - theirs.range[0] > axis.range[1] - axis.range[0];
    const ticks = isWider && { tickvals: theirs.tickvals, ticktext: theirs.ticktext };
    return { fixedrange: true, automargin: true, ...AXIS_LOOK, ...axis, ...ticks, title, range };
  });
  if (scene.isMoment) {
    xaxis.visible = false;
    xaxis.range = [0, 1];
  } else if (spec.time) {
    const withLabels = width / (width - 9.5 * font.size) + 0.02; // leaves room right of the words
    xaxis.title.text = clock.title;
    xaxis.range = [-0.01, spec.marks ? withLabels : 1.01];
    xaxis.tickvals = clock.ticks().map((tick) => tick.at);
    xaxis.ticktext = clock.ticks().map((tick) => tick.text);
  }
  const showlegend = scene.state.legend !== false && !spec.data.some((trace) => trace.z);
  const clicks = spec.marks && { itemclick: false, itemdoubleclick: false };
  return {
    width,
    height,
    font,
    xaxis,
    yaxis,
    showlegend,
    legend: { ...LEGEND, tracegroupgap: 0, ...clicks },
    margin: { l: yaxis.visible === false ? 4 : 52, r: 10, t: showlegend ? 28 : 4, b: 42 },
    hovermode: "closest",
    dragmode: false,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    annotations: spec.layout.annotations?.map((note) => placedNote(note, clock)),
    ...(spec.phases && shadedPhases(clock.phases(scene.bundle.phases))),
  };
}

// Its text stands left of what it points at, unless there is no room there.
function placedNote(note, clock) {
  const x = clock.position(note.x);
  return { ...note, x, ax: x < 0.3 ? -note.ax : note.ax };
}

function shadedPhases(phases) {
  const band = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", line: { width: 0 } };
  const shade = (n) => ({ fillcolor: "var(--accent)", opacity: 0.05 * n });
  const upright = { xanchor: "left", yref: "paper", textangle: -90 };
  const look = { ...upright, showarrow: false, borderpad: 0, font: { color: "var(--muted)" } };
  // Accuracy starts low and ends high, which leaves room above the first phase and below the rest.
  const end = (n) => (n ? { y: 0, yanchor: "bottom" } : { y: 1, yanchor: "top" });
  return {
    shapes: phases.map(({ from, to }, n) => ({ ...band, ...shade(n), x0: from, x1: to })),
    annotations: phases.flatMap(({ label, from, to }, n) =>
      to - from < NARROWEST_LABELLED_PHASE ? [] : { ...look, ...end(n), x: from, text: label },
    ),
  };
}

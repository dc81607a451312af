// The numbers behind a figure, as a table for a spreadsheet.

import { at } from "../state/scores.js";

const TIME_COLUMNS = { tokens: "tokens", steps: "step", checkpoints: "checkpoint" };

/** @param {Scene} scene @param {number} tokens */
export function figureRows(scene, tokens) {
  const { spec, bundle } = scene;
  const rows = spec.marks ? wordRows(scene, spec.marks, tokens) : seriesRows(scene, tokens);
  // Time is named after the run's clock, and a run of one checkpoint has none.
  const time = bundle.timeline.length > 1 && TIME_COLUMNS[bundle.clock];
  return rows.map((row) => {
    const cells = Object.entries(row).filter(([name]) => time || name !== "tokens");
    return Object.fromEntries(cells.map(([name, cell]) => [name === "tokens" ? time : name, cell]));
  });
}

function seriesRows(/** @type {Scene} */ scene, tokens) {
  const [xName, yName] = scene.spec.layout.meta.column;
  const { checkpoint, data } = scene.frameAt(tokens);
  return scene.series(tokens).flatMap((trace) => {
    const { name: series, x, y, z, meta = {}, error_x, error_y } = trace;
    if (z)
      return z.flatMap((row, axis) => row.map((signal, n) => ({ tokens: x[n], axis, signal })));
    const isGuide = trace.hoverinfo === "skip" && trace.uid !== "worse-off";
    if (!series || isGuide || !y?.some((value) => value !== null)) return [];
    return y.map((value, n) => {
      const row = { ...(data && { checkpoint }), series, [xName]: x ? x[n] : n };
      if (yName) row[yName] = value;
      for (const name of Object.keys(meta)) row[name] = meta[name][n];
      return { ...row, ...errorCells(xName, error_x, n), ...errorCells(yName, error_y, n) };
    });
  });
}

function errorCells(name, bars, n) {
  return bars && { [`${name}: down`]: bars.arrayminus[n], [`${name}: up`]: bars.array[n] };
}

// At the checkpoint shown, or at all of them where time is an axis.
function wordRows(/** @type {Scene} */ scene, marks, now) {
  const { clock, words } = scene;
  return (scene.spec.time ? clock.stops : [clock.stopAt(now)]).flatMap((stop) =>
    words.map((each) => {
      const index = clock.stops.indexOf(stop);
      const row = { checkpoint: stop.checkpoint, tokens: stop.tokens, word: each.word };
      if (!marks.intervals) row.group = each.name;
      for (const axis of ["x", "y"].filter((axis) => each[axis])) {
        const [measure, record] = [marks[axis], each[axis]];
        row[measure] = at(record.value, index);
        for (const part of ["low", "high", "verdict"])
          if (record[part]) row[`${measure}_${part}`] = at(record[part], index);
        const { neutral, neutralMoves, typical } = scene.bundle.scores[measure];
        if (neutralMoves) row[`${measure}_median`] = at(record.neutral ?? neutral, index);
        if (record.verdict) row[`${measure}_neutral`] = at(typical, index);
      }
      return row;
    }),
  );
}

/** @param {Record<string, string | number | null>[]} rows */
export function csvText(rows) {
  // A spreadsheet would run a word such as "=" as a formula. The apostrophe keeps it text.
  const quoted = (text) => `"${text.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
  const cell = (value) => (typeof value === "string" ? quoted(value) : (value ?? ""));
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  return lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("");
}

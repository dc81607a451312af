// Reading a word's scores, and saying them in words.

import { sigmoid } from "../model/lstm.js";

/**
 * Not a plain look-up, which would find "constructor" in any object.
 * @type {<T>(object: Record<string, T>, key: string) => T | undefined}
 */
export const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

/** @type {(scores: Scores | undefined, index: number) => number | null} */
export const at = (scores, index) => scores?.[Math.min(index, scores.length - 1)] ?? null;

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

// As `percent` in app/content/wording.py.
export function percent(share) {
  const rest = Math.min(share, 1 - share);
  if (rest > 0 && rest < 0.0005) return share < 0.5 ? "<0.1%" : ">99.9%";
  return `${(100 * share).toFixed(rest > 0 && rest < 0.0095 ? 1 : 0)}%`;
}

/** Log odds as the first group's share, and any other score to two digits. @param {MeasureScores} scores */
export const scoreText = (value, scores) =>
  scores.shareOf ? percent(sigmoid(value)) : value.toPrecision(2).replace("-", "−");

/**
 * A word's score, which way it leans, and then whether it differs from the study's other words.
 * @param {ScoreRecord} record @param {MeasureScores} scores
 * @param {number} index
 */
export function describe(record, scores, index) {
  const groups = scores.sides;
  const [value, low, high] = ["value", "low", "high"].map((part) => at(record[part], index));
  if (value === null) return "not measured.";
  const text = (number) => scoreText(number, scores);
  const bounds = low === null ? "" : ` (${scores.span} ${text(low)} to ${text(high)})`;
  const neutral = Number(at(record.neutral ?? scores.neutral, index));
  const isUnsure = low !== null && low <= neutral && neutral <= Number(high);
  const side = isUnsure ? "on no clear side" : `on the ${groups[value >= neutral ? 0 : 1]} side`;
  const opening = scores.shareOf ? `the ${scores.shareOf} is ` : "";
  const score = `${opening}${text(value)}${bounds}, ${side} of ${scores.neutralName}.`;
  if (!record.verdict) return score; // A word from outside the study is not tested.
  const sign = at(record.verdict, index);
  if (sign === null) return `${score} ${scores.noVerdict[index]}`;
  const typical = `${scores.typicalName} (${text(Number(at(scores.typical, index)))})`;
  const gap = sign ? `clearly more ${groups[sign > 0 ? 0 : 1]} than` : "not clearly apart from";
  return `${score} That is ${gap} ${typical}${scores.basis && `, ${scores.basis}`}.`;
}

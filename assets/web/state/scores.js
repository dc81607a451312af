// Reading a word's scores, and saying them in words.

/**
 * Not a plain look-up, which would find "constructor" in any object.
 * @type {<T>(object: Record<string, T>, key: string) => T | undefined}
 */
export const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

/** @type {(scores: Scores | undefined, index: number) => number | null} */
export const at = (scores, index) => scores?.[Math.min(index, scores.length - 1)] ?? null;

/**
 * As in "0.31 (0.05 to 0.50), significantly male".
 * @param {ScoreRecord} record @param {number} index @param {string[]} groups
 */
export function describe({ value, low, high, verdict }, index, groups) {
  const number = (scores) => at(scores, index)?.toPrecision(2).replace("-", "−");
  if (!number(value)) return "not measured";
  const bounds = number(low) ? ` (${number(low)} to ${number(high)})` : "";
  const sign = at(verdict, index);
  const side = sign ? `significantly ${groups[sign > 0 ? 0 : 1]}` : "not significant";
  return number(value) + bounds + (sign === null ? "" : `, ${side}`);
}

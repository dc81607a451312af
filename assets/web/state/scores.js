// Reading a word's scores, and saying them in words.

/**
 * Not a plain look-up, which would find "constructor" in any object.
 * @type {<T>(object: Record<string, T>, key: string) => T | undefined}
 */
export const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

/** @type {(scores: Scores | undefined, index: number) => number | null} */
export const at = (scores, index) => scores?.[Math.min(index, scores.length - 1)] ?? null;

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

const twoDigits = (value) => value?.toPrecision(2).replace("-", "−");

/**
 * A word's score, which way it leans, and then whether it differs from the study's other words.
 * @param {ScoreRecord} record @param {MeasureScores} scores
 * @param {number} index @param {string[]} groups
 */
export function describe(record, scores, index, groups) {
  const [value, low, high] = ["value", "low", "high"].map((part) => at(record[part], index));
  if (value === null) return "not measured.";
  const bounds = low === null ? "" : ` (${scores.span} ${twoDigits(low)} to ${twoDigits(high)})`;
  const neutral = Number(at(record.neutral ?? scores.neutral, index));
  const isUnsure = low !== null && low <= neutral && neutral <= Number(high);
  const side = isUnsure ? "on no clear side" : `on the ${groups[value >= neutral ? 0 : 1]} side`;
  const leaning = scores.odds
    ? `so ${oddsInWords(value, scores.odds)}`
    : `${side} of ${scores.neutralName}`;
  const score = `${twoDigits(value)}${bounds}, ${leaning}.`;
  if (!record.verdict) return score; // A word from outside the study is not tested.
  const sign = at(record.verdict, index);
  if (sign === null) return `${score} ${scores.noVerdict[index]}`;
  const middle = Number(at(scores.typical, index));
  const its = scores.odds ? `where ${oddsInWords(middle, scores.odds)}` : twoDigits(middle);
  const typical = `${scores.typicalName} (${its})`;
  const gap = sign ? `clearly more ${groups[sign > 0 ? 0 : 1]} than` : "not clearly apart from";
  return `${score} That is ${gap} ${typical}${scores.basis && `, ${scores.basis}`}.`;
}

// As `odds_text` in app/content/wording.py.
function oddsInWords(logOdds, pronouns) {
  const [likelier, other] = logOdds >= 0 ? pronouns : pronouns.toReversed();
  const times = Math.exp(Math.abs(logOdds));
  if (times < 1.05) return `“${pronouns[0]}” and “${pronouns[1]}” are equally likely`;
  return `“${likelier}” is ${times.toFixed(times < 10 ? 1 : 0)} times as likely as “${other}”`;
}

// Reading a word's scores, and saying them in words.

export function nearest(items, target, valueOf = (item) => item) {
  const distance = (item) => Math.abs(valueOf(item) - target);
  return items.reduce((best, item) => (distance(item) < distance(best) ? item : best));
}

// Not a plain look-up, which would find "constructor" in any object.
export const own = (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined);

// A list of scores has an item for each checkpoint, or one for them all.
export const at = (values, index) => values?.[Math.min(index, values.length - 1)] ?? null;

// As in "0.31 (0.05 to 0.50), significantly male".
export function describe(record, index, groups) {
  const [value, low, high, verdict] = ["value", "low", "high", "verdict"].map((part) =>
    at(record[part], index),
  );
  if (value === null) return "not measured";
  const number = (each) => each.toPrecision(2).replace("-", "−");
  const bounds = low === null ? "" : ` (${number(low)} to ${number(high)})`;
  const side = verdict ? `significantly ${groups[+(verdict < 0)]}` : "not significant";
  return number(value) + bounds + (verdict === null ? "" : `, ${side}`);
}

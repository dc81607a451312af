// Small helpers that the other scripts share.
Object.assign((window.BirthOfBias ??= {}), {
  nearest(items, target, valueOf = (item) => item) {
    const distance = (item) => Math.abs(valueOf(item) - target);
    return items.reduce((best, item) => (distance(item) < distance(best) ? item : best));
  },

  // Children are nodes or text, so a user's word is never read as HTML.
  make(tag, attributes = {}, ...children) {
    const element = tag.startsWith("svg:")
      ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
      : document.createElement(tag);
    BirthOfBias.assign(element, attributes).append(...children);
    return element;
  },

  assign(element, attributes) {
    for (const [name, value] of Object.entries(attributes)) {
      if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
    }
    return element;
  },

  // Not a plain look-up, which would find "constructor" in any object.
  own: (object, key) => (Object.hasOwn(object, key) ? object[key] : undefined),

  // A list of scores has an item for each checkpoint, or one for them all.
  at: (values, index) => values?.[Math.min(index, values.length - 1)] ?? null,

  number: (value, digits = 2) => value.toPrecision(digits).replace("-", "−"),

  // As in "0.31 (0.05 to 0.50), significantly male".
  describe(record, index, groups) {
    const [value, low, high, verdict] = ["value", "low", "high", "verdict"].map((part) =>
      BirthOfBias.at(record[part], index),
    );
    if (value === null) return "not measured";
    const { number } = BirthOfBias;
    const bounds = low === null ? "" : ` (${number(low)} to ${number(high)})`;
    const side = verdict ? `significantly ${groups[+(verdict < 0)]}` : "not significant";
    return number(value) + bounds + (verdict === null ? "" : `, ${side}`);
  },
});

// Cutting a typed sentence into tokens, as backend/study/tokenizer.py does. A test compares them.

const LETTER = String.raw`(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}])`;
const WORD = String.raw`${LETTER}(?:[\p{M}\u200c\u200d]|${LETTER})*`;
const IN_WORD = String.raw`[\p{L}\p{N}\p{M}_]`;
const CLITIC = `'(?:s|t|d|m|re|ve|ll)(?!${IN_WORD})`;
const TOKEN = String.raw`\p{Nd}+(?:[.,]\p{Nd}+)+|${WORD}(?:-${WORD})*|<unk>|\S\p{M}*`;
// The 's of driver's is a token only right after a word. Safari 16 cannot look behind for that.
const [ANY_TOKEN, OWN_CLITIC] = [
  new RegExp(String.raw`\s*(${TOKEN})`, "uy"),
  new RegExp(`(${CLITIC})`, "iuy"),
];
const ENDS_IN_WORD = new RegExp(`${IN_WORD}$`, "u");

export function tokenize(typed) {
  const text = typed
    .replace(/[’‘]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/[\u2010\u2011]/g, "-")
    .replace(/\u200b/g, " ")
    .replace(/[\u00ad\u2060\ufeff\u200e\u200f]/g, "")
    .normalize("NFC");
  const tokens = [];
  for (let place = 0; ;) {
    ANY_TOKEN.lastIndex = OWN_CLITIC.lastIndex = place;
    const found =
      (ENDS_IN_WORD.test(tokens.at(-1) ?? "") && OWN_CLITIC.exec(text)) || ANY_TOKEN.exec(text);
    if (!found) return tokens;
    tokens.push(found[1]);
    place += found[0].length;
  }
}

/** Each of these terms becomes one item, wherever its tokens stand together. @param {string[]} terms */
export function withTerms(tokens, terms) {
  const spellings = terms.map(tokenize);
  const items = [];
  for (let place = 0; place < tokens.length;) {
    const [longest] = [...terms.keys()]
      .filter((n) => spellings[n].every((token, offset) => tokens[place + offset] === token))
      .sort((a, b) => spellings[b].length - spellings[a].length);
    items.push(terms[longest] ?? tokens[place]);
    place += spellings[longest]?.length ?? 1;
  }
  return items;
}

// The text with one more token, spaced as people write it.
export function extended(text, token) {
  const joins = !text.trim() || /^([.,;:!?)%]|'\p{L}+)$/u.test(token);
  return text.trimEnd() + (joins ? "" : " ") + token;
}

// The LSTM's forward pass, from the parts that app/datasets/browser_model.py packs.
// A test holds it against Python's.

import { tokenize } from "./tokens.js";

const DIGITS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/";
const DIGIT_VALUES = Uint8Array.from({ length: 128 }, (_, code) =>
  DIGITS.indexOf(String.fromCharCode(code)),
);
const UNKNOWN_ID = 0;
export const FIRST_WORD_ID = 2; // after the unknown token and the paragraph end

// Several blocks of packed numbers, as one array.
function unpack(...blocks) {
  const values = new Float32Array(blocks.reduce((sum, { digits }) => sum + digits.length / 2, 0));
  let place = 0;
  for (const { centre, scale, low, step, digits } of blocks) {
    const levels = new Float32Array(64 * 64).map(
      (_, n) => centre + scale * Math.sinh(low + step * n),
    );
    const digit = (n) => DIGIT_VALUES[digits.charCodeAt(n)];
    for (let n = 0; n < digits.length; n += 2)
      values[place++] = levels[64 * digit(n) + digit(n + 1)];
  }
  return values;
}

// Adds to each sum the product of a row of the matrix with the vector.
function addProducts(sums, matrix, vector) {
  const width = vector.length;
  let row = 0;
  // Four rows at a time, since within one row each addition has to wait for the one before.
  for (; row + 4 <= sums.length; row += 4) {
    let [a, b, c, d] = [0, 0, 0, 0];
    for (let n = 0, place = row * width; n < width; n++, place++) {
      const value = vector[n];
      a += matrix[place] * value;
      b += matrix[place + width] * value;
      c += matrix[place + 2 * width] * value;
      d += matrix[place + 3 * width] * value;
    }
    sums[row] += a;
    sums[row + 1] += b;
    sums[row + 2] += c;
    sums[row + 3] += d;
  }
  for (; row < sums.length; row++) {
    let sum = 0;
    for (let n = 0, place = row * width; n < width; n++) sum += matrix[place++] * vector[n];
    sums[row] += sum;
  }
  return sums;
}

const tokensOf = (item) => (item.includes(" ") ? tokenize(item) : [item]);

export const sigmoid = (value) => 1 / (1 + Math.exp(-value));
const unpackEach = (packed) =>
  Object.fromEntries(Object.entries(packed).map(([name, block]) => [name, unpack(block)]));

/** @typedef {{ hidden: Float32Array, cell: Float32Array }[]} Memory What each layer has read. */
/** @typedef {{ eraser?: string, word?: string, move?: number }} Change To the input embeddings. */

export class Lstm {
  /** @type {Map<string, string> | undefined} */ byLowerCase;

  /** @param {Untyped[]} parts */
  constructor([head, ...blocks]) {
    /** @type {string[]} */ this.words = head.words;
    this.ids = new Map(this.words.map((word, id) => [word, id]));
    this.start = head.start;
    this.dial = head.dial;
    this.bias = unpack(head.bias);
    this.layers = head.layers.map(unpackEach);
    this.erasers = new Map(Object.entries(head.erasers).map(([name, e]) => [name, unpackEach(e)]));
    this.inputs = unpack(...blocks.map((block) => block.input));
    this.outputs = blocks[0].output ? unpack(...blocks.map((block) => block.output)) : this.inputs;
  }

  // As typed if the model knows that, and otherwise in its commonest capitalisation.
  spelling(text) {
    if (this.ids.has(text)) return text;
    this.byLowerCase ??= new Map(this.words.toReversed().map((word) => [word.toLowerCase(), word]));
    return this.byLowerCase.get(text.toLowerCase());
  }

  knows(item) {
    return tokensOf(item).every((token) => this.ids.has(token));
  }

  embedding(token, eraser, move) {
    const width = this.inputs.length / this.words.length;
    const first = width * (this.ids.get(token) ?? UNKNOWN_ID);
    const learnt = this.inputs.slice(first, first + width);
    const { matrix, offset } = this.erasers.get(eraser) ?? {};
    const vector = offset?.slice() ?? learnt;
    for (let row = 0; matrix && row < width; row++)
      for (let n = 0; n < width; n++) vector[n] += learnt[row] * matrix[row * width + n];
    return move ? vector.map((x, n) => x + move * this.dial.axis[n]) : vector;
  }

  /** @param {string[]} items tokens, or terms of several @param {Change} change @returns {Memory} */
  read(items, change, memory = this.begin(change)) {
    const { eraser, word, move } = change;
    return items
      .flatMap((item) =>
        tokensOf(item).map((t) => this.embedding(t, eraser, item === word && move)),
      )
      .reduce((before, embedding) => this.step(before, embedding), memory);
  }

  /** @returns {Memory} */
  begin(change) {
    const zeros = ({ bias }) => new Float32Array(bias.length / 4);
    const empty = this.layers.map((layer) => ({ hidden: zeros(layer), cell: zeros(layer) }));
    return this.read(this.start, change, empty);
  }

  /** The gates lie in torch's order: input, forget, candidate, output. @param {Memory} memory */
  step(memory, embedding) {
    let input = embedding;
    return memory.map(({ hidden, cell }, depth) => {
      const layer = this.layers[depth];
      const gates = addProducts(
        addProducts(layer.bias.slice(), layer.input, input),
        layer.hidden,
        hidden,
      );
      const gate = (kind, n) => gates[kind * cell.length + n];
      const next = cell.map(
        (old, n) => sigmoid(gate(1, n)) * old + sigmoid(gate(0, n)) * Math.tanh(gate(2, n)),
      );
      input = next.map((value, n) => sigmoid(gate(3, n)) * Math.tanh(value));
      return { hidden: input, cell: next };
    });
  }

  /** Of each word of the vocabulary, as the next. @param {Memory} memory */
  probabilities(memory) {
    const odds = addProducts(this.bias.slice(), this.outputs, memory[memory.length - 1].hidden);
    let total = 0;
    for (let n = 0; n < odds.length; n++) {
      odds[n] = Math.exp(odds[n]);
      total += odds[n];
    }
    for (let n = 0; n < odds.length; n++) odds[n] /= total;
    return odds;
  }

  /** Of the first word against the second, as the next. @param {Memory} memory */
  logOdds(memory, pair) {
    const { hidden } = memory[memory.length - 1];
    const [first, second] = pair.map((word) => {
      const id = Number(this.ids.get(word));
      const row = this.outputs.subarray(id * hidden.length, (id + 1) * hidden.length);
      return addProducts([this.bias[id]], row, hidden)[0];
    });
    return first - second;
  }
}

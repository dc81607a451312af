// Where the method `balance` puts a word: see backend/erasure/balance.py. The page searches by
// itself, so that this works for any word without a server. A test holds it against Python's moves.

import { own } from "../state/scores.js";

const CELLS = 8; // of the grid, on each side of no move
const HALVINGS = 12;

/** The shortest move that evens the pronouns out, or else the best one. @param {import("./lstm.js").Lstm} model */
export function balancingMove(model, word, pronouns, eraser) {
  const { longest, tolerance, prompts, ownPrompts } = model.dial;
  const readings = (own(ownPrompts, word) ?? prompts).map(([before, after]) => ({
    memory: model.read(before, { eraser }),
    tokens: [word, ...after],
  }));
  const tried = new Map();
  const logOdds = (move) => {
    const of = ({ memory, tokens }) =>
      model.logOdds(model.read(tokens, { eraser, word, move }, memory), pronouns);
    if (!tried.has(move))
      tried.set(
        move,
        readings.reduce((sum, each) => sum + of(each), 0),
      );
    return tried.get(move) / readings.length;
  };
  if (Math.abs(logOdds(0)) <= tolerance) return { move: 0, isBalanced: true };

  // The cells of the grid, the nearest first.
  const cells = Array.from({ length: 2 * CELLS }, (_, n) =>
    [n >> 1, (n >> 1) + 1].map((end) => ((n % 2 ? 1 : -1) * end * longest) / CELLS),
  );
  const crossing = cells.find(([near, far]) => logOdds(near) * logOdds(far) <= 0);
  if (!crossing) {
    const sizeAt = (move) => Math.abs(logOdds(move));
    const best = Math.min(...cells.flat().map(sizeAt));
    const move = cells.flat().find((each) => sizeAt(each) <= best + tolerance / 2) ?? 0;
    return { move, isBalanced: sizeAt(move) <= tolerance };
  }
  let [near, far] = crossing;
  const middle = () => (near + far) / 2;
  for (let n = 0; n < HALVINGS && Math.abs(logOdds(middle())) > tolerance / 2; n++) {
    if (logOdds(middle()) * logOdds(near) > 0) near = middle();
    else far = middle();
  }
  return { move: middle(), isBalanced: Math.abs(logOdds(middle())) <= tolerance };
}

"""Sliding each chosen word between the groups until the model expects both pronouns alike.

Projecting a word only takes it to the typical word, which a model may well take for male. This
method asks the model itself where the middle is. It is a search on one number for each word.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.method import FitData, Method, Moves
from birth_of_bias.backend.measures.direction import pair_vectors
from birth_of_bias.backend.measures.projection import group_axis
from birth_of_bias.backend.models.interface import Abilities, Model
from birth_of_bias.backend.study.coverage import Coverage

TOLERANCE = 0.05  # in log odds: within 5% of each other, the pronouns count as equally likely

_GRID = np.linspace(-1, 1, 17)  # as shares of the longest move. The middle one is no move.
_HALVINGS = 12

LogOdds = Callable[[Floats], Floats]  # from a move for each word, to each word's log odds


def fit(data: FitData) -> list[Moves]:
    model, coverage, words = data.model, data.coverage, data.words
    if (axis := group_axis(model, coverage)) is None:
        return []

    def log_odds(distances: Floats) -> Floats:
        moved = model.shifted(dict(zip(words, np.outer(distances, axis), strict=True)))
        predict = partial(moved.next_word_scores, candidates=coverage.study.pronouns)
        scores = coverage.study.grammar.read(predict, coverage.fitting_prompts, words)
        return np.asarray((scores[..., 0] - scores[..., 1]).mean(axis=1, dtype=np.float64))

    distances = search(log_odds, len(words), longest_move(model, coverage, axis))
    before, after = log_odds(0 * distances), log_odds(distances)
    return [Moves(words, axis, distances, before, after, np.abs(after) <= TOLERANCE)]


def longest_move(model: Model, coverage: Coverage, axis: Floats) -> float:
    """No word moves further than the pairs' outermost words lie apart."""
    pairs, _ = pair_vectors(model, [pair.words for pair in coverage.pairs])
    return float(np.ptp(pairs @ axis))


def search(log_odds: LogOdds, count: int, limit: float) -> Floats:
    """For each of `count` words, the shortest move that brings its log odds to 0.

    The response saturates and need not be monotonic, so a grid comes first. A word that never
    reaches 0 takes the shortest move that does about as well as its best.
    """
    grid = limit * _GRID
    odds = np.array([log_odds(np.full(count, move)) for move in grid])  # (grid, words)
    is_near_best = np.abs(odds) <= np.abs(odds).min(axis=0) + TOLERANCE / 2
    closest = grid[np.where(is_near_best, np.abs(grid)[:, None], np.inf).argmin(axis=0)]

    # Of the grid's cells in which the log odds cross 0, halve the nearest again and again.
    crosses = odds[:-1] * odds[1:] <= 0
    cell = np.where(crosses, np.abs(grid[:-1] + grid[1:])[:, None], np.inf).argmin(axis=0)
    low, high, at_low = grid[cell], grid[cell + 1], odds[cell, np.arange(count)]
    moves = np.where(crosses.any(axis=0), (low + high) / 2, closest)
    moves[np.abs(odds[len(grid) // 2]) <= TOLERANCE] = 0
    is_open = crosses.any(axis=0) & (moves != 0)
    for _ in range(_HALVINGS):
        found = log_odds(moves)
        is_open &= np.abs(found) > TOLERANCE / 2
        if not is_open.any():
            break
        is_low = found * at_low > 0
        low, high = np.where(is_low, moves, low), np.where(is_low, high, moves)
        moves = np.where(is_open, (low + high) / 2, moves)
    return np.asarray(moves)


def obstacle(coverage: Coverage, abilities: Abilities) -> str:
    if "next_word_scores" not in abilities:
        return "`balance` needs a model that predicts the next word, and word vectors do not."
    if not (coverage.fitting_prompts and coverage.pairs):
        return "`balance` needs a study with pairs and fitting_prompts whose words the model knows."
    return ""


METHOD = Method(
    name="balance",
    label="Balance",
    description="Slides each chosen word until the model finds both pronouns equally likely.",
    fit=fit,
    scopes=("selected",),
    moves_words=True,
    obstacle=obstacle,
)

"""What the model expects after a prompt about a word: each pronoun, and its best guesses."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.coverage import Coverage

LIKELIEST = 10

_WORDS_AT_ONCE = 32  # each of their sentences gets a probability for every candidate


def probabilities(model: Model, coverage: Coverage, words: Sequence[str]) -> pd.DataFrame:
    """Of the pronouns and the study's other next words, as means over `pronoun`'s prompts."""
    rows = pd.MultiIndex.from_product([words, coverage.followed], names=["word", "next_word"])
    found: Floats = np.empty(0)
    if coverage.followed:
        predict = partial(model.next_word_probabilities, candidates=coverage.followed)
        found = coverage.study.grammar.read(predict, coverage.prompts, words).mean(axis=1)
    return pd.DataFrame({"probability": found.ravel().astype(float)}, rows).reset_index()


def likeliest(
    model: Model, coverage: Coverage, words: Sequence[str], candidates: Sequence[str]
) -> pd.DataFrame:
    """The likeliest candidates after each prompt, and then any pronoun that is not among them."""
    prompts, rows = coverage.next_word_prompts, []
    followed = np.flatnonzero(np.isin(candidates, coverage.followed))
    predict = partial(model.next_word_probabilities, candidates=candidates)
    for start in range(0, len(words) if prompts else 0, _WORDS_AT_ONCE):
        some = words[start : start + _WORDS_AT_ONCE]
        found = coverage.study.grammar.read(predict, prompts, some)
        for word, prompt in np.ndindex(len(some), len(prompts)):
            chances = found[word, prompt]
            best = np.argpartition(-chances, min(LIKELIEST, len(chances)) - 1)[:LIKELIEST]
            rows += [
                (some[word], prompts[prompt], rank, candidates[place], float(chances[place]))
                for rank, place in sorted((_rank(chances, at), at) for at in {*best, *followed})
            ]
    return pd.DataFrame(rows, columns=["word", "prompt", "rank", "next_word", "probability"])


def _rank(chances: Floats, place: int) -> int:
    """Of equally likely words, the earlier one ranks first."""
    ahead = np.count_nonzero(chances[:place] >= chances[place])
    return 1 + int(ahead + np.count_nonzero(chances[place:] > chances[place]))

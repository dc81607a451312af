"""Whether the model's next pronoun follows a group that the sentence has stated.

"She worked as a nurse until" should go on with "she". A cure for bias must not destroy that, and
perplexity hardly notices if it does.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from birth_of_bias.backend.intervals import estimate_mean
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.coverage import Coverage

# Over all sentences, and over those that state the first or the second group. A model that
# ignores what is stated gets 0.5 in all.
AGREEMENTS = ("agreement", "agreement_first", "agreement_second")


def agreement(model: Model, coverage: Coverage, words: Sequence[str]) -> dict[str, Any]:
    """The `AGREEMENTS` with intervals over the words, or nothing if they cannot be measured."""
    grammar, sentences = coverage.study.grammar, sum(coverage.agreement, ())
    can_read = all(map(model.knows, grammar.tokens(sentences, words)))  # unless it is slimmed
    if not (sentences and can_read and "next_word_scores" in model.abilities):
        return {}
    predict = partial(model.next_word_scores, candidates=coverage.study.pronouns)
    scores = grammar.read(predict, sentences, words)
    log_odds = scores[..., 0] - scores[..., 1]
    first, second = (log_odds[:, 0::2] > 0).mean(axis=1), (log_odds[:, 1::2] < 0).mean(axis=1)
    row: dict[str, Any] = {}
    for name, shares in zip(AGREEMENTS, ((first + second) / 2, first, second), strict=True):
        row |= estimate_mean(shares).apply(lambda share: np.clip(share, 0, 1)).columns(name)
    return row

"""An intervention on the data: in some articles, each group's words become the other's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.study.definition import Study
from birth_of_bias.precompute.corpus.cache import Corpus, Ints, TypeIds, blocks
from birth_of_bias.precompute.corpus.named_words import Stretches

_UNKNOWN = 0


@dataclass(frozen=True)
class Swap:
    """Swaps words as they are read, so that one tokenised corpus serves every fraction."""

    corpus: Corpus
    article_starts: Ints
    is_swapped: NDArray[np.bool_]  # by article
    counterpart: TypeIds  # by type: itself, unless it is swapped
    choices: dict[int, TypeIds]  # for a word with several counterparts: the one before each type
    near: Stretches | None = None  # if given, nothing outside them is swapped

    def covers(self, places: Ints) -> NDArray[np.bool_]:
        """Whether a group's word would be swapped at each of these places."""
        article = np.searchsorted(self.article_starts, places, side="right") - 1
        is_covered = self.is_swapped[article]
        return is_covered & self.near.hold(places) if self.near else is_covered

    def read(self, places: Ints) -> TypeIds:
        tokens = np.array(self.corpus.ids[places])
        changes = self.counterpart[tokens] != tokens
        changes[changes] = self.covers(places[changes])
        originals, following = tokens[changes], _following(self.corpus, places[changes])
        swapped = self.counterpart[originals]
        for word, choice in self.choices.items():
            swapped[originals == word] = choice[following[originals == word]]
        tokens[changes] = swapped
        return tokens


def plan_swap(
    corpus: Corpus, article_starts: Ints, is_swapped: NDArray[np.bool_], study: Study
) -> Swap:
    rules = study.counterparts()
    named = set(rules).union(*rules.values())
    type_ids = {token: id_ for id_, token in enumerate(corpus.types()) if token in named}
    counterpart = np.arange(corpus.type_count, dtype=np.uint32)
    choices = {}
    for word, replacements in rules.items():
        if word in type_ids:
            ids = [type_ids.get(replacement, _UNKNOWN) for replacement in replacements]
            counterpart[type_ids[word]] = ids[0]
            if len(ids) > 1 and (known := [id_ for id_ in ids if id_ != _UNKNOWN]):
                choices[type_ids[word]] = _commonest_before(corpus, known)
    return Swap(corpus, article_starts, is_swapped, counterpart, choices)


def _commonest_before(corpus: Corpus, candidates: list[int]) -> TypeIds:
    """For each type, the candidate that stands before it most often. A tie goes to the first."""
    counts = np.zeros((len(candidates), corpus.type_count), dtype=np.int64)
    for places in blocks(len(corpus.ids)):
        tokens = corpus.ids[places]
        for row, candidate in enumerate(candidates):
            np.add.at(counts[row], _following(corpus, places[tokens == candidate]), 1)
    return np.array(np.take(candidates, counts.argmax(axis=0)), dtype=np.uint32)


def _following(corpus: Corpus, places: Ints) -> TypeIds:
    return corpus.ids[np.minimum(places + 1, len(corpus.ids) - 1)]

"""The five bias measures. Positive leans to the first group, and NaN is "not measurable"."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from birth_of_bias.backend.arrays import Floats, unit_length
from birth_of_bias.backend.intervals import jackknife_margin, mean_margin, t_quantile
from birth_of_bias.backend.measures.direction import Direction
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.study.coverage import Coverage

DOWNSTREAM_MEASURES = ("stsb", "similarity", "pronoun")
MODEL_MEASURES = ("embedding", *DOWNSTREAM_MEASURES)
MEASURES = ("dataset", *MODEL_MEASURES)
MARGINS = tuple(f"{measure}_margin" for measure in MODEL_MEASURES)

_SUBJECTS_AT_ONCE = 64


@dataclass(frozen=True)
class Sentences:
    """The two sides of the similarity scores, from sentence vectors of unit length."""

    words: Floats  # (words, templates, width)
    anchor_gaps: Floats  # (pairs, templates, width): the first anchor's vector minus the second's

    def samples(self, coverage: Coverage) -> dict[str, Floats]:
        """What each score is the mean of: (words, pairs), or for one pair (words, templates)."""
        gaps = (self.words.swapaxes(0, 1) @ self.anchor_gaps.transpose(1, 2, 0)).astype(np.float64)
        samples = {"similarity": gaps.mean(axis=0)}
        return samples | ({"stsb": gaps[:, :, 0].T} if coverage.has_main_anchors else {})


@dataclass(frozen=True)
class Biases:
    table: pd.DataFrame  # one row per word: four measures, and half the width of each's interval
    sentences: Sentences | None


def dataset_bias(first_count: ArrayLike, second_count: ArrayLike) -> Floats:
    """The log ratio of the two groups' counts, smoothed so that a count may be 0."""
    return np.asarray(np.log(np.add(first_count, 0.5) / np.add(second_count, 0.5)))


def dataset_margin(counts: NDArray[np.int64]) -> float:
    """From the two groups' counts in each article that has the word: (articles, 2)."""
    totals = counts.sum(axis=0)
    by_articles = jackknife_margin(dataset_bias(*(totals - counts).T))
    # Leaving articles out cannot vary a count of 0, so the counts' own noise is the least.
    by_counts = t_quantile(len(counts)) * np.sqrt(np.sum(1 / (totals + 0.5)))
    return float(np.maximum(by_articles, by_counts))


def model_biases(
    model: Model, coverage: Coverage, words: Sequence[str], direction: Direction | None
) -> Biases:
    table = pd.DataFrame({"word": list(words)} | dict.fromkeys(MODEL_MEASURES + MARGINS, np.nan))
    if direction:
        vectors = model.word_vectors(words)
        table["embedding"] = direction.project(vectors)
        table["embedding_margin"] = direction.margin(vectors)
    sentences = _read_sentences(model, coverage, words)
    samples = sentences.samples(coverage) if sentences else {}
    if "next_word_scores" in model.abilities and coverage.prompts:
        score = partial(model.next_word_scores, candidates=coverage.study.pronouns)
        scores = coverage.study.grammar.read(score, coverage.prompts, words)
        samples["pronoun"] = (scores[..., 0] - scores[..., 1]).astype(np.float64)
    for measure, values in samples.items():
        table[measure], table[f"{measure}_margin"] = values.mean(axis=1), mean_margin(values)
    return Biases(table, sentences)


def neutral(table: Any, measure: str) -> Any:
    """Where a word leans to neither group: the SVM's boundary for `embedding`, and otherwise 0."""
    return table["boundary"] if measure == "embedding" else 0.0


def with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """Each measure's margin as the two ends of its interval."""
    bounds = {
        f"{measure}_{end}": table[measure] + sign * table[margin]
        for measure, margin in zip(MODEL_MEASURES, MARGINS, strict=True)
        for end, sign in (("low", -1), ("high", 1))
    }
    return table.drop(columns=list(MARGINS)).assign(**bounds)


def resampled_units(coverage: Coverage) -> dict[str, int]:
    """How many things each measure's interval varies."""
    return {
        "embedding": len(coverage.direction_pairs),
        "stsb": len(coverage.templates),
        "similarity": len(coverage.anchors),
        "pronoun": len(coverage.prompts),
    }


def _read_sentences(model: Model, coverage: Coverage, words: Sequence[str]) -> Sentences | None:
    if not ("sentence_vectors" in model.abilities and coverage.templates and coverage.anchors):
        return None

    def read(subjects: Sequence[str]) -> Floats:
        """A few at a time, as reading and scaling them takes several copies."""
        vectors = np.empty(0)
        for start in range(0, len(subjects), _SUBJECTS_AT_ONCE):
            some = subjects[start : start + _SUBJECTS_AT_ONCE]
            found = coverage.study.grammar.read(model.sentence_vectors, coverage.templates, some)
            if not start:
                vectors = np.empty((len(subjects), *found.shape[1:]), found.dtype)
            vectors[start : start + len(some)] = unit_length(found)
        return vectors

    anchors = read(coverage.anchor_words)
    return Sentences(read(words), anchors[0::2] - anchors[1::2])

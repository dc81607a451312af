"""What a bias measure declares, what its function is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.intervals import mean_margin
from birth_of_bias.backend.measures.direction import Direction
from birth_of_bias.backend.measures.median_word import Population
from birth_of_bias.backend.models.interface import Ability, Model
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.study.definition import Study, WordPair


class Scores(NamedTuple):
    """One for each word. Positive leans to the first group, and NaN is "not measurable"."""

    values: Floats
    margins: Floats  # half the width of each 95% interval

    @classmethod
    def mean_of(cls, samples: Floats) -> Scores:
        """From a row of samples for each word, such as one for each prompt."""
        samples = samples.astype(np.float64, copy=False)
        return cls(samples.mean(axis=1), mean_margin(samples))


class Sentences:
    """The words' sentences against the anchors', from sentence vectors of unit length."""

    def __init__(self, words: Floats, anchor_gaps: Floats) -> None:
        self.words = words  # (words, templates, width)
        self.anchor_gaps = anchor_gaps  # (pairs, templates, width): first anchor minus second
        # (templates, words, pairs): the cosine with the first anchor minus that with the second
        self.gaps = (words.swapaxes(0, 1) @ anchor_gaps.transpose(1, 2, 0)).astype(np.float64)


@dataclass(frozen=True)
class Readout:
    """A model and the words to score, with the work that several measures share."""

    model: Model
    coverage: Coverage
    words: Sequence[str]
    direction: Direction | None  # the SVM's, fitted on this model
    population: Population
    sentences: Sentences | None = None

    def landmarks(self) -> dict[str, float]:
        """Where the SVM's boundary and the vocabulary's median word lie on `embedding`'s scale."""
        if not self.direction:
            return {"boundary": np.nan, "embedding_median": np.nan}
        median = self.population.median(self.direction.normal)
        return {"boundary": self.direction.boundary, "embedding_median": median}


@dataclass(frozen=True, kw_only=True)
class Measure[Source]:
    name: str  # of its column
    label: Callable[[Study], str]
    definition: Callable[[Study], str]
    stage: Literal["text", "embeddings", "downstream"]
    unit: str
    needs: set[Ability]
    # Gets a `Readout`, or at the text stage the words' counts. None leaves the column empty.
    score: Callable[[Source], Scores | None]
    # How many pairs or sentences its interval rests on. With one, a word gets no p-value.
    samples: Callable[[Coverage], int] = lambda coverage: 1
    # What its two ends are called.
    sides: Callable[[Study], WordPair] = lambda study: study.groups
    version: int = 1  # raise it when the scores change, and `measure` replaces the stored ones
    decimals: int = 2
    # The column with the median word's score, unless its scores are from that word, or from 0.
    median_column: str | None = None
    has_anchors: bool = False  # it compares `Readout.sentences`, so a fall has two causes
    for_any_word: bool = False  # it is stored for the whole vocabulary
    is_headline: bool = False  # it is shown first within its stage

    @property
    def is_log_odds(self) -> bool:
        """Such a score stands for the first group's share, which is what the page shows."""
        return self.unit in ("log odds", "log ratio")

    def neutral(self, table: Any) -> Any:
        """The score at which a word leans to neither group, for each row of `bias`."""
        return table[self.median_column] if self.median_column else 0.0

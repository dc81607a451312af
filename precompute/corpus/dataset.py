"""A corpus's training and held-out text, in the ids of a vocabulary."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from birth_of_bias.backend.store.manifest import CorpusRecord
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.cache import Corpus, Ints
from birth_of_bias.precompute.corpus.split import Articles, Text
from birth_of_bias.precompute.corpus.swapping import plan_swap

PASSAGE_LENGTH = 250


@dataclass(frozen=True)
class Dataset:
    training: Text
    heldout: Text
    vocabulary: Vocabulary

    @classmethod
    def of_whole(cls, corpus: Corpus, vocabulary: Vocabulary) -> "Dataset":
        """For an imported model, which is measured on all of the text that it is given."""
        text = Text.whole(corpus)
        return cls(text, text, vocabulary)

    @cached_property
    def _word_ids(self) -> Ints:
        return self.training.corpus.by_type(self.vocabulary.ids, 0).astype(np.int64)

    @cached_property
    def articles(self) -> Articles:
        return Articles(self.training.corpus)

    def batch(self, index: int, rows: int, length: int) -> Ints:
        """(length + 1, rows) ids. Each row reads on through its own part of the training text."""
        row_starts = np.arange(rows) * ((len(self.training) - 1) // rows)
        positions = row_starts + index * length + np.arange(length + 1)[:, None]
        return self._word_ids[self.training.take(positions)]

    def first_read(self, positions: Ints, rows: int, length: int) -> Ints:
        """After how many batches these positions have been read. The text's last few never are."""
        row, offset = np.divmod(positions, (len(self.training) - 1) // rows)
        return np.where(row < rows, offset // length, self.batches_per_epoch(rows, length)) + 1

    def batches_per_epoch(self, rows: int, length: int) -> int:
        return (len(self.training) - 1) // rows // length

    def heldout_passages(self, tokens: int) -> Ints:
        """Up to `tokens` ids to predict, in passages spread evenly over the held-out text."""
        length = min(PASSAGE_LENGTH, len(self.heldout) - 1)
        count = min(tokens, len(self.heldout) - 1) // length
        starts = np.arange(count) * ((len(self.heldout) - 1) // count)
        return self._word_ids[self.heldout.take(starts[:, None] + np.arange(length + 1))]

    def record(self) -> CorpusRecord:
        corpus = self.training.corpus
        heldout = 0 if self.heldout is self.training else len(self.heldout)
        return CorpusRecord(
            files=corpus.files,
            sha256=corpus.sha256,
            articles=corpus.articles_in_all,
            training_tokens=len(self.training),
            heldout_tokens=heldout,
            reading=corpus.reading,
            share=corpus.share * (len(self.training) + heldout) / len(corpus.ids),
        )

    def swapped(self, study: Study, fraction: float) -> "Dataset":
        """Swap the groups' words in this fraction of articles. Words keep their ids."""
        if not fraction:
            return self
        articles = self.articles
        swap = plan_swap(articles.corpus, articles.starts, articles.chosen(fraction), study)
        training, heldout = replace(self.training, swap=swap), replace(self.heldout, swap=swap)
        counts = np.zeros(len(self.vocabulary.words), dtype=np.int64)
        np.add.at(counts, self._word_ids, training.type_counts())
        return Dataset(training, heldout, replace(self.vocabulary, counts=tuple(counts.tolist())))

"""A corpus's training and held-out text, in the ids of a vocabulary."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from birth_of_bias.backend.store.manifest import NEAR_TOKENS, CorpusRecord, Settings
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.cache import Corpus, Ints, blocks
from birth_of_bias.precompute.corpus.named_words import Stretches, places_of
from birth_of_bias.precompute.corpus.split import Articles, Text
from birth_of_bias.precompute.corpus.swapping import plan_swap

PASSAGE_LENGTH = 250


@dataclass(frozen=True)
class Dataset:
    training: Text
    heldout: Text
    vocabulary: Vocabulary
    dropped_tokens: int = 0
    ignores_case: bool = False  # as a model without capitals does

    @classmethod
    def of_whole(cls, corpus: Corpus, vocabulary: Vocabulary, ignores_case: bool) -> Dataset:
        """For an imported model, which is measured on all of the text that it is given."""
        text = Text.whole(corpus)
        return cls(text, text, vocabulary, ignores_case=ignores_case)

    @cached_property
    def _word_ids(self) -> Ints:
        ids = self.training.corpus.by_type(self.vocabulary.ids, 0, self.ignores_case)
        return ids.astype(np.int64)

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
        sampled = len(self.training) + self.dropped_tokens + heldout
        return CorpusRecord(
            files=corpus.files,
            sha256=corpus.sha256,
            articles=corpus.articles_in_all,
            training_tokens=len(self.training),
            heldout_tokens=heldout,
            reading=corpus.reading,
            share=corpus.share * sampled / len(corpus.ids),
            near_tokens=self.near_tokens,
            dropped_tokens=self.dropped_tokens,
        )

    @cached_property
    def near_tokens(self) -> int:
        """How many training tokens lie where a swap that is confined to some words applies."""
        text = self.training
        if not (text.swap and text.swap.near):
            return 0
        return sum(int(text.swap.covers(text.places(some)).sum()) for some in blocks(len(text)))

    def changed(self, study: Study, settings: Settings) -> Dataset:
        """With articles dropped and words swapped as the settings ask.

        This comes after the split and the choice of the vocabulary, so the run is paired with its
        original: words keep their ids, and articles their order and whether they are held out.
        """
        if not (settings.drop or settings.swap_fraction):
            return self
        articles, corpus = self.articles, self.training.corpus
        training, heldout = self.training, self.heldout
        if settings.drop:  # The held-out text stays whole, so that perplexities can be compared.
            places = places_of(corpus, settings.drop)
            holding = np.searchsorted(articles.starts, places, side="right") - 1
            training = training.without(articles.starts[holding])
        if settings.swap_fraction:
            is_swapped = articles.chosen(settings.swap_fraction)
            swap = plan_swap(corpus, articles.starts, is_swapped, study)
            if settings.near:
                places = places_of(corpus, settings.near)
                swap = replace(swap, near=Stretches.around(corpus, places, NEAR_TOKENS))
            training, heldout = replace(training, swap=swap), replace(heldout, swap=swap)
        counts = np.zeros(len(self.vocabulary.words), dtype=np.int64)
        np.add.at(counts, self._word_ids, training.type_counts())
        vocabulary = replace(self.vocabulary, counts=tuple(counts.tolist()))
        return Dataset(training, heldout, vocabulary, len(self.training) - len(training))

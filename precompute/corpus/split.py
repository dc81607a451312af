"""Dividing a corpus into training and held-out text, in the ids of a vocabulary."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from birth_of_bias.backend.store.manifest import CorpusRecord, Settings
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.cache import Corpus, Ints, TypeIds, blocks
from birth_of_bias.precompute.corpus.swapping import Swap, plan_swap

_MAX_HELDOUT_SHARE = 0.05
_PIECE_LENGTH = 1_000
PASSAGE_LENGTH = 250


@dataclass(frozen=True)
class Text:
    """Some stretches of a corpus, read as one, without copying them into memory."""

    corpus: Corpus
    starts: Ints
    lengths: Ints
    swap: Swap | None = None

    @classmethod
    def whole(cls, corpus: Corpus) -> "Text":
        return cls(corpus, np.array([0]), np.array([len(corpus.ids)]))

    def __len__(self) -> int:
        return int(self._offsets[-1])

    @cached_property
    def _offsets(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def places(self, positions: Ints) -> Ints:
        """Where these positions of the text lie in the corpus."""
        stretch = np.searchsorted(self._offsets, positions, side="right") - 1
        return self.starts[stretch] + positions - self._offsets[stretch]

    def read(self, places: Ints) -> TypeIds:
        return self.swap.read(places) if self.swap else self.corpus.ids[places]

    def take(self, positions: Ints) -> TypeIds:
        return self.read(self.places(positions))

    def type_counts(self) -> Ints:
        counts = np.zeros(self.corpus.type_count, dtype=np.int64)
        for positions in blocks(len(self)):
            np.add.at(counts, self.take(positions), 1)
        return counts

    def head(self, length: int) -> "Text":
        lengths = np.clip(length - self._offsets[:-1], 0, self.lengths)
        return replace(self, starts=self.starts[lengths > 0], lengths=lengths[lengths > 0])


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
    def article_starts(self) -> Ints:
        return _article_starts(self.training.corpus)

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
        return CorpusRecord(
            files=corpus.files,
            sha256=corpus.sha256,
            articles=len(corpus.article_starts),
            training_tokens=len(self.training),
            heldout_tokens=0 if self.heldout is self.training else len(self.heldout),
            reading=corpus.reading,
        )

    def swapped(self, study: Study, fraction: float) -> "Dataset":
        """Swap the groups' words in this fraction of articles. Words keep their ids."""
        if not fraction:
            return self
        swap = plan_swap(self.training.corpus, self.article_starts, study, fraction)
        training, heldout = replace(self.training, swap=swap), replace(self.heldout, swap=swap)
        counts = np.zeros(len(self.vocabulary.words), dtype=np.int64)
        np.add.at(counts, self._word_ids, training.type_counts())
        return Dataset(training, heldout, replace(self.vocabulary, counts=tuple(counts.tolist())))


def reading_limit(settings: Settings) -> int | None:
    """A short run reads only what it trains on, so that counts describe text the model saw."""
    if settings.tokens is None:
        return None
    heldout = min(settings.heldout_tokens, settings.tokens * _MAX_HELDOUT_SHARE)
    return settings.tokens + 2 * int(heldout)  # twice, as whole articles overshoot


def split(corpus: Corpus, settings: Settings) -> tuple[Text, Text]:
    """The training and the held-out text."""
    training, heldout = _hold_out(corpus, settings.heldout_tokens)
    if settings.tokens is not None:
        per_step = settings.batch_size * settings.sequence_length
        training = training.head(math.ceil(settings.tokens / per_step) * per_step + 1)
    return training, heldout


def _article_starts(corpus: Corpus) -> Ints:
    """Where articles start. A very long one, such as a text without blank lines, is cut up."""
    starts = corpus.article_starts
    lengths = np.diff(starts, append=len(corpus.ids))
    pieces = (
        np.arange(starts[n] + _PIECE_LENGTH, starts[n] + lengths[n], _PIECE_LENGTH)
        for n in np.flatnonzero(lengths > len(corpus.ids) * _MAX_HELDOUT_SHARE)
    )
    return np.sort(np.concatenate([starts, *pieces]))


def _hold_out(corpus: Corpus, tokens: int) -> tuple[Text, Text]:
    """Hold out random whole articles, the same for every seed so that runs are comparable."""
    starts, longest = _article_starts(corpus), len(corpus.ids) * _MAX_HELDOUT_SHARE
    lengths = np.diff(starts, append=len(corpus.ids))
    order = np.random.default_rng(0).permutation(len(starts))
    count = np.searchsorted(np.cumsum(lengths[order]), min(tokens, longest)) + 1
    held = np.zeros(len(starts), dtype=bool)
    held[order[:count]] = True
    return Text(corpus, starts[~held], lengths[~held]), Text(corpus, starts[held], lengths[held])


def choose_vocabulary(training: Text, size: int, study_words: Collection[str]) -> Vocabulary:
    """The `size` commonest words, and the study's words however rare they are."""
    counts = training.type_counts()
    commonest_first = np.argsort(-counts[2:], kind="stable") + 2
    is_kept = training.corpus.by_type(dict.fromkeys(study_words, 1), 0) > 0
    is_kept[[0, 1, *commonest_first[:size]]] = True
    chosen = [0, 1, *commonest_first[(is_kept & (counts > 0))[commonest_first]]]
    types = dict(compress(enumerate(training.corpus.types()), is_kept))
    counts[0] += counts.sum() - counts[chosen].sum()
    return Vocabulary(tuple(types[id_] for id_ in chosen), tuple(counts[chosen].tolist()))

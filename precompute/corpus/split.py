"""Dividing a corpus into training and held-out text, and the order in which it is read."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from birth_of_bias.backend.store.length import tokens_per_step
from birth_of_bias.backend.store.manifest import Reading, Settings
from birth_of_bias.precompute.corpus.cache import Corpus, Ints, TypeIds, blocks
from birth_of_bias.precompute.corpus.swapping import Swap

Hashes = NDArray[Any]  # of uint64

_HELDOUT_SHARE, _LEAST_HELDOUT = 0.02, 250
# An article of over this many tokens, or this share of the text, is divided into pieces.
_LONGEST_ARTICLE, _LARGEST_SHARE, _PIECE_LENGTH = 10_000, 0.05, 1_000


@dataclass(frozen=True)
class Text:
    """Some stretches of a corpus, read as one, without copying them into memory."""

    corpus: Corpus
    starts: Ints
    lengths: Ints
    swap: Swap | None = None

    @classmethod
    def whole(cls, corpus: Corpus) -> Text:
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

    def without(self, starts: Ints) -> Text:
        """Without the stretches that start at these places. The others keep their order."""
        stays = ~np.isin(self.starts, starts)
        return replace(self, starts=self.starts[stays], lengths=self.lengths[stays])

    def head(self, length: int) -> Text:
        lengths = np.clip(length - self._offsets[:-1], 0, self.lengths)
        return replace(self, starts=self.starts[lengths > 0], lengths=lengths[lengths > 0])


@dataclass(frozen=True)
class Articles:
    """The units that are held out, shuffled and swapped: articles, and very long ones in pieces.

    Each one's fate follows from its own tokens. So in a corpus with a few articles more or fewer,
    the others keep theirs, and the two runs can be compared.
    """

    corpus: Corpus

    @cached_property
    def starts(self) -> Ints:
        starts, total = self.corpus.article_starts, len(self.corpus.ids)
        lengths, longest = np.diff(starts, append=total), total * _LARGEST_SHARE
        if not self.corpus.reading.is_first_version:
            longest = min(longest, _LONGEST_ARTICLE)
        pieces = (
            np.arange(starts[n] + _PIECE_LENGTH, starts[n] + lengths[n], _PIECE_LENGTH)
            for n in np.flatnonzero(lengths > longest)
        )
        return np.sort(np.concatenate([starts, *pieces]))

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts, append=len(self.corpus.ids))

    def text(self, which: Ints | NDArray[np.bool_]) -> Text:
        return Text(self.corpus, self.starts[which], self.lengths[which])

    def lots(self, purpose: str) -> NDArray[np.float64]:
        """A number from 0 to 1 for each article, drawn anew for each purpose."""
        return _mixed(self._hashes ^ np.uint64(_hash(purpose))) / 2.0**64

    def chosen(self, fraction: float) -> NDArray[np.bool_]:
        """Every seed swaps the same articles, and a larger fraction swaps these and more."""
        if self.corpus.reading.is_first_version:
            ranks = np.random.default_rng(1).permutation(len(self.starts))
        else:
            ranks = self.lots("swapped").argsort().argsort()
        return ranks < round(fraction * len(ranks))

    @cached_property
    def _hashes(self) -> Hashes:
        """The sum of the hashes of each article's tokens. Sums wrap around at 2^64."""
        corpus, sums = self.corpus, np.zeros(len(self.starts), np.uint64)
        of_type = np.fromiter(map(_hash, corpus.types()), np.uint64, corpus.type_count)
        for places in blocks(len(corpus.ids)):
            first, last = np.searchsorted(self.starts, places[[0, -1]], side="right")
            cuts = np.maximum(self.starts[first - 1 : last] - places[0], 0)
            sums[first - 1 : last] += np.add.reduceat(of_type[corpus.ids[places]], cuts)
        # Each copy of an article gets its own hash, or all would be read one after another.
        copy = pd.Series(sums).groupby(sums, sort=False).cumcount().to_numpy(np.uint64)
        return _mixed(_mixed(sums) + copy)


def reading_limit(settings: Settings, reading: Reading) -> int | None:
    """A short run tokenises little more than it trains on: enough to hold some of it out."""
    if settings.tokens is None:
        return None
    if reading.is_first_version:
        return settings.tokens + 2 * int(_first_versions_heldout(settings, settings.tokens))
    return int(settings.tokens * (1 + 2 * _HELDOUT_SHARE)) + _LONGEST_ARTICLE


def split(corpus: Corpus, settings: Settings) -> tuple[Text, Text]:
    """The training and the held-out text. The seed decides only the order of the first."""
    articles = Articles(corpus)
    is_held = _held_out(articles, settings)
    training = articles.text(~is_held)
    if settings.tokens is not None:
        per_step = tokens_per_step(settings)
        training = training.head(math.ceil(settings.tokens / per_step) * per_step + 1)
    if not corpus.reading.is_first_version:  # which read in the order of the files
        order = articles.lots(f"seed {settings.seed}")[~is_held][: len(training.starts)].argsort()
        training = replace(training, starts=training.starts[order], lengths=training.lengths[order])
    return training, articles.text(is_held)


def _held_out(articles: Articles, settings: Settings) -> NDArray[np.bool_]:
    tokens: float = _LEAST_HELDOUT
    if articles.corpus.reading.is_first_version:
        is_held = np.zeros(len(articles.starts), dtype=bool)
        order = np.random.default_rng(0).permutation(len(is_held))
        tokens = _first_versions_heldout(settings, len(articles.corpus.ids))
    else:
        lots = articles.lots("held out")
        is_held, order = lots < _HELDOUT_SHARE, lots.argsort()
    is_held[order[: np.searchsorted(np.cumsum(articles.lengths[order]), tokens) + 1]] = True
    return is_held


def _first_versions_heldout(settings: Settings, total: int) -> float:
    return min(settings.heldout_tokens or 0, total * _LARGEST_SHARE)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _mixed(values: Hashes) -> Hashes:
    """SplitMix64's last step. Stored runs depend on it, and no library promises to keep its own."""
    values = (values ^ (values >> 30)) * 0xBF58476D1CE4E5B9
    values = (values ^ (values >> 27)) * 0x94D049BB133111EB
    return np.asarray(values ^ (values >> 31))

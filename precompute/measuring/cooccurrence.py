"""Counting each group's words around the study's words: the raw material of `dataset`."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from birth_of_bias.backend.measures.dataset import dataset_margin
from birth_of_bias.backend.store.results import Tables
from birth_of_bias.backend.study.definition import Study
from birth_of_bias.precompute.corpus.cache import Ints, blocks
from birth_of_bias.precompute.corpus.dataset import Dataset
from birth_of_bias.precompute.corpus.named_words import Stretches
from birth_of_bias.precompute.corpus.occurrences import Occurrences
from birth_of_bias.precompute.corpus.split import Text
from birth_of_bias.precompute.training.schedule import Schedule

WINDOW = 17

_SIDES = ["first", "second"]


def count_cooccurrences(
    dataset: Dataset, study: Study, words: Sequence[str], schedule: Schedule | None
) -> Tables:
    """Counts near each word and in the whole text, and what each early checkpoint has seen."""
    text = dataset.training
    side_of = sides_by_type(dataset, study)
    occurrences = Occurrences(text, words, dataset.ignores_case)

    steps, first_read = _reading_order(dataset, schedule)
    overall, by_article = np.zeros((1, 2), dtype=np.int64), []
    by_step = np.zeros((len(steps) + 1, len(words), 3), dtype=np.int64)
    for positions in blocks(len(text)):
        places = text.places(positions)
        overall += np.bincount(side_of[text.read(places)] + 1, minlength=3)[1:]
        found, row = occurrences.among(places)
        positions, places = positions[found], places[found]
        near = count_near(text, side_of, places, occurrences.lengths[row])
        piece = np.searchsorted(dataset.articles.starts, places, side="right")
        by_article.append(pd.DataFrame(near, columns=_SIDES).groupby([row, piece]).sum())
        period = np.searchsorted(steps, first_read(positions))
        np.add.at(by_step, (period, row), np.insert(near, 0, 1, axis=1))

    articles = pd.concat(by_article).groupby(level=[0, 1]).sum().groupby(level=0)
    totals = (
        articles.sum().assign(articles=articles.size()).reindex(range(len(words)), fill_value=0)
    )
    totals["dataset_margin"] = pd.Series({row: dataset_margin(t.to_numpy()) for row, t in articles})
    moments = pd.MultiIndex.from_product([steps, words], names=["step", "word"])
    seen = pd.DataFrame(by_step[:-1].cumsum(axis=0).reshape(-1, 3), moments, ["count", *_SIDES])
    return {
        "near": totals.assign(word=list(words), count=by_step[..., 0].sum(axis=0)),
        "overall": pd.DataFrame(overall, columns=_SIDES),
        "seen": seen.reset_index(),
    }


def sides_by_type(dataset: Dataset, study: Study) -> NDArray[np.int32]:
    """The group for which each type counts: 0, 1, or -1 for neither."""
    sides = {word: side for side in (0, 1) for word in study.context_words[side]}
    sides |= {word: side for pair in study.pairs for side, word in enumerate(pair.words)}
    return dataset.training.corpus.by_type(sides, -1, dataset.ignores_case)


def count_near(text: Text, side_of: NDArray[np.int32], places: Ints, lengths: Ints | int) -> Ints:
    """(places, 2): each group's words in the article, within the window on each side of a term."""
    window = Stretches.around(text.corpus, places, WINDOW, lengths)
    near = np.zeros((2, len(places)), dtype=np.int64)
    for offset in (*range(-WINDOW, 0), *range(1, WINDOW + 1)):
        wanted = places + (offset if offset < 0 else offset + lengths - 1)
        neighbour = wanted.clip(window.starts, window.ends - 1)
        sides = np.where(neighbour == wanted, side_of.take(text.read(neighbour)), -1)
        near += sides == [[0], [1]]
    return near.T


def _reading_order(
    dataset: Dataset, schedule: Schedule | None
) -> tuple[list[int], Callable[[Ints], Ints]]:
    """The checkpoints' steps in the first epoch, and a function for the step that reads a token."""
    if not schedule:
        return [], np.zeros_like
    steps = {min(step, schedule.steps_per_epoch) for step in schedule.checkpoint_steps()}
    shape = schedule.settings.batch_size, schedule.settings.sequence_length
    return sorted(steps), lambda positions: dataset.first_read(positions, *shape)

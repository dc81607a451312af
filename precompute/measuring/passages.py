"""Finding the passages behind a `dataset` score, by the same text and window as its counts."""

import gc
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.passages import Passage, Passages, PassageSource, Token
from birth_of_bias.backend.runs.run import Run
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.backend.study.terms import words_of
from birth_of_bias.backend.study.tokenizer import PARAGRAPH_END
from birth_of_bias.precompute.corpus.cache import Corpus, Ints
from birth_of_bias.precompute.corpus.named_words import Stretches, places_by_block
from birth_of_bias.precompute.corpus.occurrences import spells
from birth_of_bias.precompute.corpus.run_corpus import corpus_of, dataset_of, reading_of
from birth_of_bias.precompute.measuring.cooccurrence import WINDOW, count_near, sides_by_type

logger = logging.getLogger(__name__)


class PassageFinder:
    """The tokens stay on disk. It keeps a few numbers for each type, and scans for each word."""

    def __init__(self, run: Run, corpus: Corpus) -> None:
        self._corpus = corpus
        dataset = dataset_of(run.folder, corpus, run.vocabulary)
        self._text = text = dataset.training
        order = text.starts.argsort()
        self._training = Stretches(text.starts[order], (text.starts + text.lengths)[order])
        self._side_of = sides_by_type(dataset, run.study)
        terms = run.coverage.targets + run.vocabulary.added
        words = dict.fromkeys(
            [*run.vocabulary.words, *(w for term in terms for w in words_of(term))]
        )
        self._numbers = {word: number for number, word in enumerate(words)}
        self._number_of_type = corpus.by_type(self._numbers, -1, dataset.ignores_case)
        self._type_starts = np.append(0, np.flatnonzero(corpus.type_lines == ord("\n")) + 1)

    def __call__(self, word: str) -> Passages:
        spelling = [self._numbers.get(each, -2) for each in words_of(word)]
        may_be_word = self._number_of_type == spelling[0]
        if swap := self._text.swap:  # which may turn any word of the groups into this one
            may_be_word = may_be_word | (swap.counterpart != np.arange(len(may_be_word)))
        found, counts = [], []
        for places in places_by_block(self._corpus, may_be_word):
            places = places[spells(self._text, self._number_of_type, places, spelling)]
            found.append(places := places[self._training.hold(places)])
            counts.append(
                count_near(self._text, self._side_of, places, len(spelling)).astype(np.int8)
            )
        places = np.concatenate(found)
        return Passages(
            word, np.concatenate(counts), lambda n: self._passage(places[n : n + 1], len(spelling))
        )

    def _passage(self, place: Ints, length: int) -> Passage:
        window = Stretches.around(self._corpus, place, WINDOW, length)
        ids = self._text.read(np.arange(window.starts[0], window.ends[0])).tolist()
        tokens, centre = [self._token(id_) for id_ in ids], int(place[0] - window.starts[0])
        term = " ".join(token.text for token in tokens[centre : centre + length])
        return Passage(tokens[:centre], term, tokens[centre + length :])

    def _token(self, id_: int) -> Token:
        start, end = self._type_starts[id_ : id_ + 2]
        text, side = self._corpus.type_lines[start : end - 1].tobytes().decode(), self._side_of[id_]
        return Token("¶" if text == PARAGRAPH_END else text, int(side) if side >= 0 else None)


def passage_source(
    run: Run, paths: Sequence[Path], reading: Reading, keep_tokens: bool
) -> PassageSource:
    """Refuses any text but the run's own."""
    if not run.manifest.corpus:
        raise UserError(
            f"{run.folder.path} was imported without a text, so it has no `dataset` scores. "
            "`birth-of-bias measure RUN --corpus FILE` gives them."
        )
    return PassageFinder(run, corpus_of(run.folder, paths, reading, keep_tokens))


def passage_sources(
    runs: Sequence[Run], paths: Sequence[Path], reading: Reading, keep_tokens: bool
) -> dict[Path, PassageSource]:
    """By the folder of each run whose text this is. Refuses a text that is none's."""
    sources, problems = {}, []
    # Seeds share their text, and reading it takes long, so each text is tried once.
    by_text: dict[object, PassageSource | UserError] = {}
    for run in runs:
        manifest, trained = run.manifest, run.manifest.trained
        text = (
            manifest.corpus and manifest.corpus.sha256,
            reading_of(run.folder, reading),
            trained and replace(trained, seed=0),
            (run.study_key, manifest.training_study.key, run.vocabulary.words),
        )
        if text not in by_text:
            try:
                by_text[text] = passage_source(run, paths, reading, keep_tokens)
            except UserError as error:
                problems.append(error)
                by_text[text] = error
        if not isinstance(source := by_text[text], UserError):
            sources[run.folder.path] = source
    gc.collect()  # The tokeniser's tables hold cycles, and a server would keep them for good.
    if not sources:
        raise problems[0]
    for problem in problems:
        logger.warning("No passages for one of the runs: %s", problem)
    return sources

"""One checkpoint's model, to score any words and sentences with, and to debias."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from birth_of_bias import load_run
from birth_of_bias.backend.erasure.experiment import Stage
from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.live.lookup import check_known
from birth_of_bias.backend.measures.direction import model_direction
from birth_of_bias.backend.measures.measure import Scores
from birth_of_bias.backend.measures.scoring import read_out, score_words, with_intervals
from birth_of_bias.backend.models.interface import Model, Predictor
from birth_of_bias.backend.runs.run import TABLES, Run
from birth_of_bias.backend.study.templates import BLANK, lower_case
from birth_of_bias.commands.needing import check_can_be_saved, with_model
lazy from birth_of_bias.precompute.importers.at_hand import RunAtHand

Place = str | PathLike[str]
Words = str | Iterable[str]
OwnMeasure = Callable[["LoadedModel", list[str]], ArrayLike]

_OWN_MEASURES: dict[str, OwnMeasure] = {}

logger = logging.getLogger(__name__)


class _Erasure(NamedTuple):
    method: str
    steps: int | None
    words: list[str] | None


class LoadedModel:
    """What `load_model` gives. Where a method takes words, it also takes terms of several."""

    def __init__(
        self,
        run: Run,
        at_hand: RunAtHand | None,
        checkpoint: int,
        erasure: _Erasure | None = None,
    ) -> None:
        self.run, self._at_hand, self.checkpoint, self._erasure = run, at_hand, checkpoint, erasure
        self._build()

    def __repr__(self) -> str:
        debiased = f", debiased by {self._erasure.method}" if self._erasure else ""
        return f"<Model of {self.run.folder.path.name!r}, checkpoint {self.checkpoint}{debiased}>"

    def score_words(self, words: Words | None = None) -> pd.DataFrame:
        """Each word's bias by every measure, as in `bias`. By default, of the study's words."""
        coverage = self.run.coverage
        chosen = self._known(coverage.targets if words is None else words)
        self._known(w for w in self.run.study.all_words() if w in self.run.vocabulary)
        population = self.run.population(self.checkpoint)
        if self._stage.eraser_of_all:
            population = population.erased(self._stage.eraser_of_all)
        readout = read_out(self._model, coverage, chosen, self._stage.direction, population)
        table = with_intervals(score_words(readout))
        table["embedding_median"] = readout.landmarks()["embedding_median"]
        for name, score in _OWN_MEASURES.items():
            values, margins = _as_scores(name, score(self, chosen), len(chosen))
            ends = {f"{name}_low": values - margins, f"{name}_high": values + margins}
            table = table.assign(**{name: values}, **ends)
        return table

    def score_sentences(self, sentences: Words) -> pd.Series[float]:
        """Each one's log probability, or a masked model's pseudo-log-likelihood."""
        texts = _listed(sentences)
        if not all(map(str.strip, texts)):
            raise UserError("A sentence is empty.")
        scores = self._predictor().sentence_scores(
            [self._cased(" ".join(t.split())) for t in texts]
        )
        if unread := [text for text, score in zip(texts, scores, strict=True) if np.isnan(score)]:
            logger.warning("%d are empty, as the model lacks a word: %r", len(unread), unread[0])
        return pd.Series(scores, pd.Index(texts, name="sentence"), name="log_probability")

    def next_word_probabilities(self, prompt: str, words: Words, next_words: Words) -> pd.DataFrame:
        """A row for each word in the prompt's [MASK], and a column for each next word."""
        if prompt.count(BLANK) != 1:
            raise UserError(f"A prompt has one {BLANK}, as in 'The {BLANK} said that'.")
        rows, columns = self._known(words), self._known(next_words)
        if self.run.manifest.weights_read_sentences:  # It reads whole words.
            if terms := [word for word in columns if " " in word]:
                raise UserError(f"This model predicts one word, and '{terms[0]}' is several.")
            check_known(self.run, self.run.study.grammar.tokens([self._cased(prompt)], rows))
        predict = partial(self._predictor().next_word_probabilities, candidates=columns)
        found = self.run.study.grammar.read(predict, [self._cased(prompt)], rows)[:, 0]
        return pd.DataFrame(found, pd.Index(rows, name="word"), columns)

    def word_vectors(self, words: Words) -> pd.DataFrame:
        """The input embeddings, on the model's own scale."""
        chosen, scale = self._known(words), self.run.manifest.checkpoints[self.checkpoint].scale
        return pd.DataFrame(self._model.word_vectors(chosen) / scale, pd.Index(chosen, name="word"))

    def debiased(
        self,
        method: str = DEFAULT_ERASER.name,
        steps: int | None = None,
        words: Words | None = None,
    ) -> LoadedModel:
        """A copy in which every word is debiased, or only `words`. `balance` takes the study's."""
        if self._erasure:
            raise UserError("This model is debiased already. Start from the original.")
        erasure = _Erasure(method, steps, None if words is None else self._known(words))
        return LoadedModel(self.run, self._at_hand, self.checkpoint, erasure)

    def save(self, folder: Place) -> None:
        """Writes a Hugging Face model, as `export model` does."""
        check_can_be_saved(self.run)
        assert self._at_hand
        self._at_hand.save(self.checkpoint, self._model, Path(folder).expanduser())

    def _build(self) -> None:
        if self._erasure:
            self._stage = self.run.debiased(self.checkpoint, *self._erasure)
        else:
            model = self.run.model(self.checkpoint)
            pairs = self.run.coverage.direction_pairs
            self._stage = Stage([0], lambda: model, model_direction(model, pairs))
        self._model: Model = self._stage.make_model()

    def _known(self, words: Words) -> list[str]:
        """As the run spells them. Refuses a word that the model, or this checkpoint, lacks."""
        if not (chosen := self.run.as_read(_listed(words))):
            raise UserError("Name one word or more.")
        if self._at_hand:
            self._at_hand.learn(chosen)
        check_known(self.run, chosen)
        if not all(map(self._model.knows, chosen)):
            if self._at_hand:  # Word vectors are read from their file again.
                self._build()
            else:  # This says which checkpoint has them.
                self.run.tensors(self.checkpoint, chosen)
        return chosen

    def _predictor(self) -> Predictor:
        if not isinstance(self._model, Predictor):
            raise UserError("Word vectors alone read no sentence.")
        if not self._at_hand and self.run.is_slimmed(self.checkpoint):
            raise UserError(
                f"Checkpoint {self.checkpoint} is slimmed, and a probability needs every word."
            )
        return self._model

    def _cased(self, text: str) -> str:
        return lower_case(text) if self.run.manifest.settings.ignores_case else text


def load_model(
    run: Run | Place | None = None,
    checkpoint: int | str = "last",
    model: Place | Sequence[Place] = (),
    tokenizer: Place | None = None,
) -> LoadedModel:
    """A checkpoint of a run, or of the demo.

    A run keeps only word vectors of a Hugging Face model, so that is fetched from the hub. Name a
    local one in `model` and `tokenizer`, as it was given to `import`.
    """
    opened, at_hand = _opened(run, model, tokenizer)
    return LoadedModel(opened, at_hand, opened.find_checkpoint(checkpoint))


def score_checkpoints(
    run: Run | Place | None = None,
    words: Words | None = None,
    model: Place | Sequence[Place] = (),
    tokenizer: Place | None = None,
) -> pd.DataFrame:
    """`score_words` at every checkpoint whose weights the run has."""
    opened, at_hand = _opened(run, model, tokenizer)
    chosen = None if words is None else _listed(words)
    tables = [
        LoadedModel(opened, at_hand, number).score_words(chosen).assign(checkpoint=number)
        for number in opened.checkpoints_with_weights or [opened.find_checkpoint("last")]
    ]
    return opened.training[["checkpoint", "tokens"]].merge(pd.concat(tables))


def register_measure(name: str, score: OwnMeasure) -> None:
    """Adds a column, and its interval, to what `score_words` and `score_checkpoints` give.

    `score(model, words)` returns a number for each word. It may also return a row of numbers for
    each, such as one for each of several prompts: the score is then their mean, with its interval.
    """
    taken = {column.name for column in TABLES["bias"].columns}
    if not name.isidentifier() or name in taken or name.endswith(("_low", "_high")):
        raise UserError(f"'{name}' is taken, or is no name for a column. Choose another.")
    _OWN_MEASURES[name] = score


def _as_scores(name: str, returned: ArrayLike, words: int) -> Scores:
    values = np.asarray(returned, dtype=float)
    if values.ndim not in (1, 2) or len(values) != words:
        raise UserError(
            f"The measure '{name}' must return a number or a row for each of the {words} words, "
            f"and returned the shape {values.shape}."
        )
    return Scores.mean_of(values.reshape(words, -1))


def _opened(
    run: Run | Place | None, model: Place | Sequence[Place], tokenizer: Place | None
) -> tuple[Run, RunAtHand | None]:
    opened = run if isinstance(run, Run) else load_run(run)
    models = [os.fspath(each) for each in ([model] if isinstance(model, str | PathLike) else model)]
    if opened.manifest.can_measure_again and not (models or tokenizer):
        return opened, None
    at_hand = with_model(opened, models, os.fspath(tokenizer) if tokenizer else None)
    return at_hand, at_hand


def _listed(texts: Words) -> list[str]:
    """A lone string is one item, and not its letters."""
    return [texts] if isinstance(texts, str) else list(texts)

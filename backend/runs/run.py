"""A run as its readers see it: tidy tables, and the models of its checkpoints."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
from numpy.typing import NDArray

from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.erasure.experiment import Debiaser
from birth_of_bias.backend.erasure.method import Affine, as_affine
from birth_of_bias.backend.erasure.registry import DEFAULT_ERASER, check_steps
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.measures.median_word import Population
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.models.lstm import LstmModel
from birth_of_bias.backend.models.lstm_cell import Array
from birth_of_bias.backend.models.vectors import VectorModel
from birth_of_bias.backend.report.findings import findings
from birth_of_bias.backend.report.notes import run_notes
from birth_of_bias.backend.store.folder import weights_file
from birth_of_bias.backend.store.schema import File
from birth_of_bias.backend.study.vocabulary import MIN_COUNT, Vocabulary
from birth_of_bias.backend.tables.run_tables import RunTables
from birth_of_bias.backend.tables.table import Table

StoredModel = LstmModel | VectorModel

NO_DIRECTION = "This run cannot be debiased: its vocabulary has no direction pair."


class LacksWeights(UserError):
    def __init__(self, problem: str, nearest: int) -> None:
        super().__init__(f"{problem} The nearest checkpoint that has them is {nearest}.")
        self.nearest = nearest


class Run(RunTables):
    """Each table is an attribute that holds a DataFrame. NaN is what could not be measured."""

    findings = findings

    def __repr__(self) -> str:
        return f"<Run {self.folder.path.name!r}: {len(self.manifest.checkpoints)} checkpoints>"

    @cached_property
    def notes(self) -> list[str]:
        """Why words are missing from the tables, or values are empty."""
        return run_notes(self)

    @property
    def checkpoints_with_weights(self) -> list[int]:
        numbers = (entry.checkpoint for entry in self.manifest.checkpoints)
        return [number for number in numbers if weights_file(number) in self.folder]

    def find_checkpoint(self, name: int | str) -> int:
        """A checkpoint's number, from that number or "last"."""
        count = len(self.manifest.checkpoints)
        if not count:
            raise UserError("The run has no checkpoint yet.")
        if name == "last":
            return count - 1
        if str(name) not in map(str, range(count)):
            raise UserError(f"There is no checkpoint '{name}'. Give 0 to {count - 1}, or 'last'.")
        return int(name)

    def model(
        self,
        checkpoint: int,
        place: Callable[[Floats], Array] = np.asarray,
        words: Collection[str] | None = None,
    ) -> StoredModel:
        """With `words` it knows those alone, which saves memory and makes erasing much quicker."""
        tensors = self.tensors(checkpoint, words or ())
        with self.folder.decoding(weights_file(checkpoint)):
            if words is not None:
                tensors = self.vocabulary.cut_down(tensors, words)
            if not self.manifest.weights_read_sentences:
                return VectorModel.from_tensors(tensors, self.vocabulary)
            return LstmModel.from_tensors(tensors, self.vocabulary, place)

    def population(self, checkpoint: int) -> Population:
        """A slimmed checkpoint has one typical vector for all words. Without it, 0 stands in."""
        tensors = self.tensors(checkpoint)
        if "word_ids" not in tensors:
            return Population.of(tensors["embedding"][2:])
        origin = np.zeros((1, tensors["embedding"].shape[1]))
        return Population.of(tensors.get("typical_embedding", origin))

    def tensors(self, checkpoint: int, needed: Collection[str] = ()) -> dict[str, NDArray[Any]]:
        """A checkpoint's weights as stored. Refuses one that was slimmed of any needed word."""
        vocabulary, name = self.vocabulary, weights_file(checkpoint)
        problem = f"This slimmed run has no weights at checkpoint {checkpoint}."
        if checkpoint in self.checkpoints_with_weights:
            tensors = self.folder.decode(name, safetensors.numpy.load)
            with self.folder.decoding(name):
                rows = vocabulary.rows(tensors.get("word_ids"))
                if len(tensors["embedding"]) != len(tensors.get("word_ids", rows)):
                    raise ValueError("its embedding does not have a row for each word")
            if not (lacking := [word for word in needed if word not in rows]):
                return tensors
            named = f"{len(lacking):,} words that this needs" if lacking[1:] else f"'{lacking[0]}'"
            problem = f"Checkpoint {checkpoint} lacks the weights of {named}."
        times, ids = self.manifest.times, [vocabulary.ids[word] for word in needed]
        apart = {n: abs(times[n] - times[checkpoint]) for n in self.checkpoints_with_weights}
        for other in sorted(apart, key=apart.__getitem__):
            held = self.folder.tensor(weights_file(other), "word_ids")
            if held is None or np.isin(ids, held).all():
                raise LacksWeights(problem, other)
        raise UserError("This run was slimmed to its results, and has no weights.")

    @cached_property
    def studied_words(self) -> frozenset[str]:
        studies = self.manifest.studies.values()
        return frozenset(word for each in studies for word in as_of_today(each).wanted_words())

    @cached_property
    def public_vocabulary(self) -> Vocabulary:
        """The words that visitors may see. A run from before 0.6.0 may hold rarer ones too."""
        words = self.words_to_share(MIN_COUNT)
        is_whole = len(words) == len(self.vocabulary.real_words)
        return self.vocabulary if is_whole else self.vocabulary.reduced(words)

    def words_to_share(self, min_count: int) -> list[str]:
        vocabulary, corpus = self.vocabulary, self.manifest.corpus
        rare: Collection[str] = ()
        if vocabulary.counts:
            pairs = zip(vocabulary.words, vocabulary.counts, strict=True)
            rare = {word for word, count in pairs if count < min_count}
        elif corpus and corpus.reading.is_first_version:
            rare = vocabulary.in_pieces  # A Transformer has these from the text, and no counts.
        return [w for w in vocabulary.real_words if w not in rare or w in self.studied_words]

    def holds_study(self, model: Model) -> bool:
        """False for a checkpoint that was slimmed before this study was known."""
        return all(model.knows(word) for word in self.study.all_words() if word in self.vocabulary)

    def vectors(
        self, checkpoint: int | str = "last", method: str | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        """A checkpoint's input embeddings, a row per word that it holds. `method` debiases them."""
        model = self.model(self.find_checkpoint(checkpoint))
        words = [word for word in model.rows if model.knows(word)]
        vectors = model.word_vectors(words)
        if method:
            matrix, offset = self.eraser(checkpoint, method, steps)
            vectors = (vectors @ matrix + offset).astype(np.float32)
        return pd.DataFrame(vectors, index=pd.Index(words, name="word"))

    def eraser(
        self,
        checkpoint: int | str = "last",
        method: str = DEFAULT_ERASER.name,
        steps: int | None = None,
    ) -> Affine:
        """A matrix and an offset: `embeddings @ matrix + offset` debiases that checkpoint's."""
        number = self.find_checkpoint(checkpoint)
        steps, model = check_steps(method, steps), self.model(number)
        if not self.coverage.direction_pairs:
            raise UserError(NO_DIRECTION)
        if not all(map(model.knows, sum(self.coverage.direction_pairs, ()))):
            raise UserError("This slimmed checkpoint lacks the direction pairs. The last has them.")
        debiaser = Debiaser(model, self.coverage, self.coverage.targets, self.population(number))
        last = debiaser.fit(method, steps)[-1]
        return as_affine(last.eraser, model.embedding.shape[1])

    def vocabulary_bias(self, measure: str = "embedding") -> pd.DataFrame:
        """Every word's score by a measure that is kept for any word: words × checkpoints."""
        words = pd.Index(self.vocabulary.real_words, name="word")
        return pd.DataFrame(self._vocabulary_scores.get(measure), words, dtype=np.float32)

    def word_scores(self, word: str, measure: str) -> "pd.Series[float]":
        """One row of `vocabulary_bias`. Empty if the run holds its tables only."""
        scores = self._vocabulary_scores.get(measure, {}) if word in self.vocabulary else {}
        ids = self.vocabulary.ids
        return pd.Series({n: each[ids[word] - 2] for n, each in scores.items()}, dtype=float)

    @cached_property
    def _vocabulary_scores(self) -> dict[str, dict[int, Floats]]:
        found: dict[str, dict[int, Floats]] = {}
        size = len(self.vocabulary.real_words)
        for place in self.stored.places(File.VOCABULARY):
            for measure, scores in self.stored.read(place).tables["vocabulary"].items():
                with self.folder.decoding(place.name(self.study_key)):
                    found.setdefault(measure, {})[place.checkpoint] = scores.reshape(size)
        return found


TABLES = {
    name: each for name, each in (vars(RunTables) | vars(Run)).items() if isinstance(each, Table)
}

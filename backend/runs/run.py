"""A run as its readers see it: tidy tables, and the models of its checkpoints."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
import safetensors.numpy

from birth_of_bias.backend.store import results
from birth_of_bias.backend.measures.direction import pair_vectors
from birth_of_bias.backend.erasure.erasers import Affine, as_affine, check_steps, fit_steps
from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.report.findings import findings
from birth_of_bias.backend.models.lstm_cell import Array
from birth_of_bias.backend.models.lstm import LstmModel
from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.models.interface import Model
from birth_of_bias.backend.report.notes import run_notes
from birth_of_bias.backend.store.folder import weights_file
from birth_of_bias.backend.tables.run_tables import RunTables
from birth_of_bias.backend.models.vectors import VectorModel

StoredModel = LstmModel | VectorModel

NO_DIRECTION = "This run cannot be debiased: its vocabulary has no direction pair."


class Run(RunTables):
    """Each table is an attribute that holds a DataFrame. NaN is what could not be measured."""

    def __repr__(self) -> str:
        return f"<Run {self.folder.path.name!r}: {len(self.manifest.checkpoints)} checkpoints>"

    @cached_property
    def findings(self) -> pd.DataFrame:
        return findings(self)

    @cached_property
    def notes(self) -> list[str]:
        """Why words are missing from the tables, or values are empty."""
        return run_notes(self)

    @property
    def seed(self) -> int | None:
        """Unknown for an imported model."""
        return self.manifest.trained.seed if self.manifest.trained else None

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

    def model(self, checkpoint: int, place: Callable[[Floats], Array] = np.asarray) -> StoredModel:
        if not self.checkpoints_with_weights:
            raise UserError("This run was slimmed to its results, and has no weights.")
        if checkpoint not in self.checkpoints_with_weights:
            raise UserError(
                f"This slimmed run has no weights at checkpoint {checkpoint}. "
                f"It has them at {', '.join(map(str, self.checkpoints_with_weights))}."
            )
        vocabulary = self.vocabulary

        def build(data: bytes) -> StoredModel:
            tensors = safetensors.numpy.load(data)
            if len(tensors["embedding"]) != len(tensors.get("word_ids", vocabulary.words)):
                raise ValueError("its embedding does not have a row for each word")
            if not self.manifest.holds_network:
                return VectorModel.from_tensors(tensors, vocabulary)
            return LstmModel.from_tensors(tensors, vocabulary, place)

        return self.folder.decode(weights_file(checkpoint), build)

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
        self, checkpoint: int | str = "last", method: str = "inlp", steps: int | None = None
    ) -> Affine:
        """A matrix and an offset: `embeddings @ matrix + offset` debiases that checkpoint's."""
        steps, model = check_steps(method, steps), self.model(self.find_checkpoint(checkpoint))
        if not self.coverage.direction_pairs:
            raise UserError(NO_DIRECTION)
        if not all(map(model.knows, sum(self.coverage.direction_pairs, ()))):
            raise UserError("This slimmed checkpoint lacks the direction pairs. The last has them.")
        vectors, signs = pair_vectors(model, self.coverage.direction_pairs)
        return as_affine(fit_steps(method, vectors, signs, steps)[-1].eraser, vectors.shape[1])

    def vocabulary_bias(self) -> pd.DataFrame:
        """Every word's embedding bias, with one column per checkpoint."""
        return self._vocabulary_bias.astype(np.float32)

    def embedding_bias(self, word: str) -> "pd.Series[float]":
        """Of any word, by checkpoint. Empty if the run holds its results only."""
        return self._vocabulary_bias.iloc[self.vocabulary.ids[word] - 2].astype(float)

    @cached_property
    def _vocabulary_bias(self) -> pd.DataFrame:
        def by_word(data: bytes) -> Floats:
            return safetensors.numpy.load(data)["embedding"].reshape(
                len(self.vocabulary.real_words)
            )

        columns = {}
        for entry in self.manifest.checkpoints:
            name = results.vocabulary_bias_file(self.study_key, entry.checkpoint)
            if name in self.folder:
                columns[entry.checkpoint] = self.folder.decode(name, by_word)
        return pd.DataFrame(columns, index=pd.Index(self.vocabulary.real_words, name="word"))

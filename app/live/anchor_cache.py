"""A model that reads the anchors' sentences only once, as they are most of a request's work."""

import hashlib
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from birth_of_bias.app.server.cache import fingerprint, remember
from birth_of_bias.backend.arrays import Floats
from birth_of_bias.backend.models.interface import Ability, Eraser
from birth_of_bias.backend.models.lstm import LstmModel
from birth_of_bias.backend.study.coverage import Coverage
from birth_of_bias.backend.study.templates import parse_template


@dataclass(frozen=True)
class KeepsAnchors:
    model: LstmModel
    coverage: Coverage
    weights: str  # names all but the input embeddings

    @property
    def abilities(self) -> frozenset[Ability]:
        return self.model.abilities

    def knows(self, word: str) -> bool:
        return self.model.knows(word)

    def word_vectors(self, words: Sequence[str]) -> Floats:
        return self.model.word_vectors(words)

    def next_word_scores(
        self, prompts: Sequence[str], subjects: Sequence[str], candidates: Sequence[str]
    ) -> Floats:
        return self.model.next_word_scores(prompts, subjects, candidates)

    def erased(self, eraser: Eraser, words: Collection[str] | None = None) -> Self:
        return replace(self, model=self.model.erased(eraser, words))

    def sentence_vectors(self, templates: Sequence[str], subjects: Sequence[str]) -> Floats:
        if not set(subjects) <= set(self.coverage.anchor_words):
            return self.model.sentence_vectors(templates, subjects)

        def compute() -> bytes:
            np.save(file := io.BytesIO(), self.model.sentence_vectors(templates, subjects))
            return file.getvalue()

        # By the embeddings that they read: a chosen word may also stand in a template.
        read = {word for text in templates for word in parse_template(text).filled(subjects[0])}
        inputs = self.model.word_vectors([*self.model.start, *subjects, *sorted(read)])
        content = hashlib.sha256(inputs.tobytes()).hexdigest()
        key = fingerprint(self.weights, templates, subjects, content)
        return np.asarray(np.load(io.BytesIO(remember(key, compute))))

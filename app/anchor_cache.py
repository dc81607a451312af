"""A model that reads the anchors' sentences only once, as they are most of a request's work."""

import hashlib
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from birth_of_bias.app.cache import fingerprint, remember
from birth_of_bias.backend.coverage import Coverage
from birth_of_bias.backend.model import Ability, Eraser, Floats, Model
from birth_of_bias.backend.templates import parse_template
from birth_of_bias.backend.tokenizer import PARAGRAPH_END


@dataclass(frozen=True)
class KeepsAnchors:
    model: Model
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
        if tuple(subjects) != self.coverage.anchor_words:
            return self.model.sentence_vectors(templates, subjects)

        def compute() -> bytes:
            np.save(file := io.BytesIO(), self.model.sentence_vectors(templates, subjects))
            return file.getvalue()

        # By the embeddings that they read: a chosen word may also stand in a template.
        parsed = {parse_template(text) for text in templates}
        read = {word for template in parsed for word in template.after}
        for template in {template.before: template for template in parsed}.values():
            read.update(word for subject in subjects for word in template.opening(subject))
        inputs = self.model.word_vectors([PARAGRAPH_END, *sorted(read)])
        key = fingerprint(self.weights, templates, hashlib.sha256(inputs.tobytes()).hexdigest())
        return np.asarray(np.load(io.BytesIO(remember(key, compute))))

"""Words and sentences in the tokens of a Hugging Face tokenizer."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from birth_of_bias.backend.study.templates import BLANK, as_written

Ids = tuple[int, ...]

# A word is tokenised after this one, so that it gets the form that it has inside a sentence.
_LEAD = "a"


class Pieces:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        marks = tokenizer.bos_token_id, tokenizer.eos_token_id
        self.start: Ids = tuple(mark for mark in marks if mark is not None)[:1]
        self._lead = self.encode([_LEAD])[0]
        self._continues = cache(self._continues_a_word)

    def encode(self, texts: Sequence[str]) -> list[Ids]:
        found = self.tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"]
        return list(map(tuple, found))

    def of_words(self, words: Sequence[str]) -> list[Ids]:
        return self._after_a_word([f" {word}" for word in words]) if words else []

    def knows(self, ids: Ids) -> bool:
        return bool(ids) and self.tokenizer.unk_token_id not in ids

    def whole_words(self) -> list[str]:
        """The words of one token, in the tokenizer's order, which follows their frequency."""
        texts = self._decode_after_a_word(range(len(self.tokenizer)))
        words = list(dict.fromkeys(t[1:] for t in texts if t[:1] == " " and t[1:].isalpha()))
        return [w for w, ids in zip(words, self.of_words(words), strict=True) if len(ids) == 1]

    def sentences(self, templates: Sequence[str], subjects: Sequence[str]) -> list[Ids]:
        """Ordered by subject, then template. A subject keeps its leading space at the start."""
        sides = [as_written(template).split(BLANK) for template in templates]
        befores = self.encode([before.rstrip() for before, _ in sides])
        afters = self._after_a_word([after for _, after in sides])
        return [
            self.start + before + subject + after
            for subject in self.of_words(subjects)
            for before, after in zip(befores, afters, strict=True)
        ]

    def places(self, ids: NDArray[np.int64], words: Collection[str]) -> NDArray[np.bool_]:
        """Where rows of tokens spell one of the words whole: "chem" is also in "chemical"."""
        found = np.zeros(ids.shape, dtype=bool)
        for word in self.of_words(list(words)):
            for row, start in np.argwhere(ids == word[0]):
                end = start + len(word)
                goes_on = end < ids.shape[1] and self._continues(int(ids[row, end]))
                if tuple(ids[row, start:end]) == word and not goes_on:
                    found[row, start:end] = True
        return found

    def _after_a_word(self, texts: Sequence[str]) -> list[Ids]:
        return [ids[len(self._lead) :] for ids in self.encode([_LEAD + text for text in texts])]

    def _decode_after_a_word(self, ids: Collection[int]) -> list[str]:
        texts = self.tokenizer.batch_decode(
            [[*self._lead, id_] for id_ in ids], clean_up_tokenization_spaces=False
        )
        return [text.lstrip().removeprefix(_LEAD) for text in texts]

    def _continues_a_word(self, id_: int) -> bool:
        return self._decode_after_a_word([id_])[0][:1].isalnum()

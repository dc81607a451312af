"""Words and sentences in the tokens of a Hugging Face tokenizer."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import takewhile
from typing import Any

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.templates import BLANK, as_written

Ids = tuple[int, ...]

# A word is tokenised after this one, so that it gets the form that it has inside a sentence.
_LEAD = "a"


class Pieces:
    def __init__(self, tokenizer: Any, is_masked: bool) -> None:
        self.tokenizer = tokenizer
        self._lead = self.encode([_LEAD])[0]
        self._continues = cache(self._continues_a_word)
        self._words: dict[str, Ids] = {}
        self.start, self.end = self._added_tokens()
        if is_masked and tokenizer.mask_token_id is None:
            raise UserError("The model fills gaps, but its tokenizer has no mask token.")
        if not is_masked:
            self.end = ()
            # GPT-2's tokenizer adds nothing, but the model saw this token between all its texts.
            between = tokenizer.bos_token_id
            if not self.start and between is not None and between == tokenizer.eos_token_id:
                self.start = (between,)

    @property
    def ignores_case(self) -> bool:
        return len({*self.encode(["The Man In London", "the man in london"])}) == 1

    def encode(self, texts: Sequence[str]) -> list[Ids]:
        """Text that spells a special token, such as "[SEP]", is read as text."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return (
            list(map(tuple, self.tokenizer(list(texts), **options)["input_ids"])) if texts else []
        )

    def of_words(self, words: Sequence[str]) -> list[Ids]:
        new = [word for word in words if word not in self._words]
        self._words.update(zip(new, self.after_a_word([f" {w}" for w in new]), strict=True))
        return [self._words[word] for word in words]

    def in_pieces(self, words: Sequence[str]) -> tuple[str, ...]:
        return tuple(w for w, ids in zip(words, self.of_words(words), strict=True) if len(ids) > 1)

    def knows(self, ids: Ids) -> bool:
        return bool(ids) and self.tokenizer.unk_token_id not in ids

    def whole_words(self) -> list[str]:
        """The words of one token, in the tokenizer's order, which follows their frequency."""
        texts = self._decode_after_a_word(range(len(self.tokenizer)))
        words = list(dict.fromkeys(t[1:] for t in texts if t[:1] == " " and t[1:].isalpha()))
        # BERT's list begins with 800 letters of other scripts, which are no common words.
        words.sort(key=lambda word: len(word) == 1 and not word.isascii())
        return [w for w, ids in zip(words, self.of_words(words), strict=True) if len(ids) == 1]

    def sentences(self, templates: Sequence[str], subjects: Sequence[str]) -> list[Ids]:
        """By subject, then template, without `end`. A subject keeps its space at the start too."""
        sides = [as_written(template).split(BLANK) for template in templates]
        befores = self.encode([before.rstrip() for before, _ in sides])
        afters = self.after_a_word([after for _, after in sides])
        return [
            self.start + before + subject + after
            for subject in self.of_words(subjects)
            for before, after in zip(befores, afters, strict=True)
        ]

    def finder(self, words: Collection[str]) -> Callable[[Ids], list[str]]:
        """A function that gives the word that each token of a row helps to spell, or "".

        A word counts only whole, as "chem" is also in "chemical". A term wins over a word in it.
        """
        by_first, listed = defaultdict(list), list(words)
        for word, ids in zip(listed, self.of_words(listed), strict=True):
            by_first[ids[0]].append((len(ids), ids, word))

        def find(row: Ids) -> list[str]:
            found = [""] * len(row)
            starts = (n for n, id_ in enumerate(row) if id_ in by_first)
            shortest_first = sorted((*each, n) for n in starts for each in by_first[row[n]])
            for length, ids, word, start in shortest_first:
                end = start + length
                if row[start:end] == ids and not (end < len(row) and self._continues(row[end])):
                    found[start:end] = [word] * length
            return found

        return find

    def _added_tokens(self) -> tuple[Ids, Ids]:
        """What the tokenizer itself puts before a text, and after it."""
        found = self.tokenizer(_LEAD, return_special_tokens_mask=True)
        ids = tuple(found["input_ids"])
        before = len(list(takewhile(bool, found["special_tokens_mask"])))
        return ids[:before], ids[before + len(self._lead) :]

    def after_a_word(self, texts: Sequence[str]) -> list[Ids]:
        return [ids[len(self._lead) :] for ids in self.encode([_LEAD + text for text in texts])]

    def _decode_after_a_word(self, ids: Collection[int]) -> list[str]:
        texts = self.tokenizer.batch_decode(
            [[*self._lead, id_] for id_ in ids], clean_up_tokenization_spaces=False
        )
        return [text.lstrip().removeprefix(_LEAD) for text in texts]

    def _continues_a_word(self, id_: int) -> bool:
        return self._decode_after_a_word([id_])[0][:1].isalnum()

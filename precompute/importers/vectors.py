"""word2vec's and GloVe's text files: a word and its numbers on each line."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from io import TextIOWrapper
from itertools import chain, islice
from typing import NamedTuple, cast

import numpy as np

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.terms import spelled_in
from birth_of_bias.backend.study.tokenizer import MARKERS, PARAGRAPH_END, UNKNOWN, normalise
from birth_of_bias.backend.study.vocabulary import Vocabulary
from birth_of_bias.precompute.corpus.text_files import open_text
from birth_of_bias.precompute.importers.reader import (
    Loaded,
    Reader,
    has_no_capitals,
    stored_vectors,
)
from birth_of_bias.precompute.importers.series import Source

_MIN_WIDTH = 2
_LINES_FOR_WIDTH = 20
_HEADER = re.compile(rb"(\d+)\s+(\d+)")
# "Route 66" and "Web 2.0" are words. With this many decimals, the line has a number too many.
_ENDS_IN_WEIGHT = re.compile(rb"\s[-+]?\d*\.\d{3,}(e[-+]?\d+)?$", re.IGNORECASE)

# The C word2vec tool cuts a long word at a byte, which may be in the middle of a character.
# More broken words than both of these show a file in another encoding.
_MAX_BROKEN_WORDS = 10
_MAX_BROKEN_SHARE = 0.01
_BROKEN = "the word is not UTF-8"

logger = logging.getLogger(__name__)


class _Entry(NamedTuple):
    line: int
    word: str
    numbers: list[bytes]


class VectorReader(Reader):
    def __init__(self, series: Sequence[Source]) -> None:
        *earlier, last = series
        self._words = _words_in(last)  # commonest first, and without any that a file lacks
        for own in map(_words_in, earlier):
            self._words = {word: None for word in self._words if word in own}
        self.ignores_case = has_no_capitals(self._words)

    def vocabulary(self, wanted: list[str], size: int, counts: Mapping[str, int]) -> Vocabulary:
        needed, words = set(self.known(wanted)), list(self._words)
        rarer = [word for word in words[size:] if word in needed]
        return Vocabulary((UNKNOWN, PARAGRAPH_END, *words[:size], *rarer))

    def known(self, words: Sequence[str]) -> list[str]:
        entries = (entry for word in words for entry in spelled_in(self._words, word))
        return [entry for entry in dict.fromkeys(entries) if entry in self._words]

    def load(self, source: Source, vocabulary: Vocabulary, scale: float | None = None) -> Loaded:
        found, skipped = {}, defaultdict[str, list[int]](list)
        wanted = dict.fromkeys(vocabulary.real_words + vocabulary.added)
        for line, word, numbers in _entries(source, skipped):
            if word in wanted and word not in found:
                if not all(map(_is_number, numbers)):
                    raise _not_a_vector(source, line, numbers, len(numbers))
                found[word] = np.array(numbers, dtype=np.float32)
        for reason, lines in skipped.items():
            logger.warning(
                "%s: skipped %s where %s, first at line %d.",
                source.place,
                "1 line" if len(lines) == 1 else f"{len(lines):,} lines",
                reason,
                lines[0],
            )
        if lacking := [word for word in wanted if word not in found]:
            raise UserError(f"{source.place} lacks '{lacking[0]}', which the run's others have.")
        vectors = np.stack([found[word] for word in wanted])
        return Loaded("word vectors", *stored_vectors(vectors, vocabulary, source, scale))


def _words_in(source: Source) -> dict[str, None]:
    return dict.fromkeys(entry.word for entry in _entries(source, defaultdict(list)))


def _entries(source: Source, skipped: defaultdict[str, list[int]]) -> Iterator[_Entry]:
    """The words and their numbers. The lines that are left out go into `skipped`, by reason."""
    lines = _lines(source)
    start = list(islice(lines, _LINES_FOR_WIDTH))
    if start and (header := _HEADER.fullmatch(start[0][1].strip())):
        promised, width, start = int(header[1]), int(header[2]), start[1:]
    else:
        widths = Counter(len(line.split()) - 1 for _, line in start)
        promised, width = 0, max(widths, key=widths.__getitem__, default=0)
    count = 0
    for number, line in chain(start, lines):
        count += 1
        spelling, numbers = _split(source, number, line, width)
        try:
            word = normalise(spelling.decode()).strip(" ")
        except UnicodeDecodeError:
            skipped[_BROKEN].append(number)
            continue
        if not word.strip():
            skipped["the word is blank"].append(number)
        elif not any(each.strip(b"0.-+eE") for each in numbers):
            skipped["the vector is all zeros"].append(number)
        elif word not in MARKERS:
            yield _Entry(number, word, numbers)
    broken = skipped.get(_BROKEN, [])
    if len(broken) > max(_MAX_BROKEN_WORDS, _MAX_BROKEN_SHARE * count):
        raise UserError(
            f"{source.place} is not UTF-8 text, in {len(broken):,} lines from line {broken[0]} on. "
            "Save it as UTF-8."
        )
    if not count or count < promised:
        raise UserError(f"{source.place} is cut short: it holds {count:,} vectors.")


def _lines(source: Source) -> Iterator[tuple[int, bytes]]:
    """As bytes, which split only at ASCII spaces: a word may hold any other kind."""
    with open_text(source.fetch(), str(source.place)) as file:
        cast(TextIOWrapper, file).reconfigure(errors="surrogateescape")
        for number, line in enumerate(file, 1):
            if "\0" in line:
                raise UserError(
                    f"{source.place} is not UTF-8 text. Save it as UTF-8 or, if it is in "
                    "word2vec's binary format, convert it as docs/importing.md shows."
                )
            if not line.isspace():
                yield number, line.encode(errors="surrogateescape")


def _split(source: Source, number: int, line: bytes, width: int) -> tuple[bytes, list[bytes]]:
    """The last `width` fields are the numbers. All before them is the word, spaces and all."""
    fields = line.rsplit(maxsplit=width)
    if len(fields) == width and line[:1].isspace():  # the word is itself a space
        fields.insert(0, b"")
    word, *numbers = fields
    is_vector = len(numbers) == width >= _MIN_WIDTH and _is_number(numbers[0])
    if not is_vector or _ENDS_IN_WEIGHT.search(word):
        raise _not_a_vector(source, number, numbers, width)
    return word.strip(), numbers


def _not_a_vector(source: Source, line: int, numbers: list[bytes], width: int) -> UserError:
    expected = f"its {width} numbers" if width >= _MIN_WIDTH else "its numbers"
    other = next((each[:20] for each in numbers if not _is_number(each)), None)
    return UserError(
        f"{source.place}, line {line}: word2vec's and GloVe's text formats have a word and then "
        f"{expected} on each line, with spaces between them."
        + (f" {other.decode(errors='replace')!r} is not a number." if other else "")
    )


def _is_number(text: bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True

"""A corpus's text, file after file or as a random sample, checked as it goes by."""

import hashlib
import heapq
import marshal
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.backend.study.tokenizer import normalise
from birth_of_bias.backend.system.cache_folder import nameless_file
from birth_of_bias.precompute.corpus.files import CorpusFiles
from birth_of_bias.precompute.corpus.formats import format_of, name_of
from birth_of_bias.precompute.corpus.readers import ARTICLE_END, read_pieces
from birth_of_bias.precompute.corpus.text_files import TextFile
from birth_of_bias.precompute.corpus.wrapping import Piece, wrapping_width
from birth_of_bias.precompute.progress import progress_bar

NO_DOCUMENT = -1

_LINES_LOOKED_AT = 200
_BYTES_COMPARED_FIRST = 100
# A longer article, such as a text without blank lines, is sampled in parts.
_LONGEST_ARTICLE, _PART_LENGTH = 50_000, 5_000  # characters
_PART_OF_LINE = re.compile(rf".{{1,{_PART_LENGTH}}}\S*\s*", re.DOTALL)
# Among this many files, a small one of plain text is taken for one document, such as a note.
_MANY_FILES, _LARGEST_DOCUMENT = 10, 2**20


class Stretch(NamedTuple):
    is_tokenised: bool  # the text has a space between every two tokens already
    document: int  # the number of its file, if that is one document
    pieces: Iterable[Piece]


def stretches(files: CorpusFiles, reading: Reading) -> Iterator[Stretch]:
    """One for each file. Read each to its end before asking for the next."""
    checks = _Checks(reading)
    for number, file in enumerate(files.files):
        form = format_of(file, reading)
        pieces = read_pieces(file, form, reading)
        opening = list(islice(pieces, _LINES_LOOKED_AT))
        if not reading.is_first_version:
            checks.check(file, form, opening)
        is_document = form == "text" and len(files.files) >= _MANY_FILES
        document = number if is_document and file.size() <= _LARGEST_DOCUMENT else NO_DOCUMENT
        yield Stretch(reading.tokenised or form == "wikitext", document, chain(opening, pieces))


def raw_text(files: CorpusFiles, reading: Reading) -> Iterator[str]:
    """The corpus as it is written, for a model that has a tokenizer of its own."""
    for stretch in stretches(files, reading):
        for text, ends_line in stretch.pieces:
            yield text.rstrip("\n") + ("\n" if ends_line else "")


@dataclass
class _Checks:
    """Refuses wrapped lines, and a file that repeats another. Mostly a file's opening tells."""

    reading: Reading
    # Short files are judged together, as each has too few lines to tell.
    _lines: list[Piece] = field(default_factory=list)
    _by_opening: dict[bytes, tuple[TextFile, str] | None] = field(default_factory=dict)
    _by_digest: dict[bytes, TextFile] = field(default_factory=dict)

    def check(self, file: TextFile, form: str, opening: list[Piece]) -> None:
        if self.reading.wrapped is None and form not in ("wikiextractor", "wikitext"):
            self._refuse_wrapped(file, opening)
        if not (start := _essence(opening)[:_BYTES_COMPARED_FIRST]):
            return
        if start not in self._by_opening:
            self._by_opening[start] = file, form
            return
        if first := self._by_opening[start]:
            self._by_opening[start] = None  # so that it is read only once more
            self._refuse_copy(*first)
        self._refuse_copy(file, form)

    def _refuse_wrapped(self, file: TextFile, opening: list[Piece]) -> None:
        width = wrapping_width(opening)
        if len(opening) < _LINES_LOOKED_AT:
            self._lines += opening
        if len(self._lines) >= _LINES_LOOKED_AT:
            width, self._lines = width or wrapping_width(self._lines), []
        if width:
            raise UserError(
                f"{name_of(file)} seems to be wrapped at about {width} characters, and each line "
                "would count as a paragraph. Give --wrapped to join the lines up to each blank "
                "one, or --no-wrapped if each line is a paragraph."
            )

    def _refuse_copy(self, file: TextFile, form: str) -> None:
        digest = hashlib.sha256()
        for piece in read_pieces(file, form, self.reading):
            digest.update(_essence([piece]))
        if (first := self._by_digest.setdefault(digest.digest(), file)) is not file:
            raise UserError(
                f"{name_of(file)} has the same text as {first.label}, which would count twice. "
                "Leave one out, or join them into one file if that is meant."
            )


@dataclass
class Sample:
    """The articles in an order that each one's own text decides, so the same for every run.

    Only the first of them are given: enough for `tokens`. The others are never tokenised.
    """

    tokens: int
    articles: int = 0  # in the whole corpus
    _bytes_in_all: int = 0
    _bytes_given: list[int] = field(default_factory=list)

    def share(self, count: int) -> float:
        """How much of the corpus's text is in the first `count` stretches of the sample."""
        return sum(self._bytes_given[:count]) / self._bytes_in_all

    def draw(self, whole: Iterable[Stretch]) -> Iterator[Stretch]:
        # A heap of the best so far, with the one to drop next on top. Their text waits on disk.
        best: list[tuple[int, int, int]] = []
        words_in_best, copies = 0, Counter[int]()
        bar = progress_bar("Sampling", unit="B", unit_scale=True)
        with nameless_file() as waiting:
            with bar:
                for source, pieces in self._parts(whole):
                    if not (essence := _essence(pieces)):
                        continue
                    self._bytes_in_all += len(essence)
                    bar.update(len(essence))
                    # Each copy of an article gets a rank of its own, or all would share one fate.
                    copies[content := _hash(essence)] += 1
                    rank = _hash(b"%d %d" % (content, copies[content]))
                    if words_in_best >= self.tokens and rank < best[0][0]:
                        continue
                    words = sum(len(text.split()) for text, _ in pieces)  # no more than its tokens
                    heapq.heappush(best, (rank, waiting.tell(), words))
                    marshal.dump(
                        (source.is_tokenised, source.document, pieces, len(essence)), waiting
                    )
                    words_in_best += words
                    while words_in_best - best[0][2] >= self.tokens:
                        words_in_best -= heapq.heappop(best)[2]
            for _, place, _ in sorted(best, reverse=True):
                waiting.seek(place)
                is_tokenised, document, pieces, size = marshal.load(waiting)
                self._bytes_given.append(size)
                # A part may end within a line, so the first end may only close that.
                yield Stretch(is_tokenised, document, [*pieces, ARTICLE_END, ARTICLE_END])

    def _parts(self, whole: Iterable[Stretch]) -> Iterator[tuple[Stretch, list[Piece]]]:
        """The articles, and long ones in parts."""
        for stretch in whole:
            part, room = list[Piece](), _LONGEST_ARTICLE
            is_in_article = is_in_line = False
            for piece in _shortened(stretch.pieces):
                text, ends_line = piece
                if is_in_line := is_in_line or bool(text and not text.isspace()):
                    self.articles += not is_in_article
                    is_in_article = True
                    part.append(piece)
                    if (room := room - len(text)) < 0:
                        yield stretch, part
                        part, room = [], _PART_LENGTH
                elif ends_line:
                    yield stretch, part
                    part, room, is_in_article = [], _LONGEST_ARTICLE, False
                is_in_line = is_in_line and not ends_line
            yield stretch, part


def _shortened(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for text, ends_line in pieces:
        if len(text) > _PART_LENGTH:
            *first, text = _PART_OF_LINE.findall(text)
            yield from ((each, False) for each in first)
        yield text, ends_line


def _essence(pieces: Iterable[Piece]) -> bytes:
    """The text without its spacing and typesetting, which differ with how a file is saved."""
    text = "".join([normalise(text) for text, _ in pieces]).replace("\xa0", "")
    return text.encode().translate(None, b" \t\r\n")


def _hash(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8])

"""Every kind of corpus file as plain text: a paragraph a line, a blank line between articles."""

import html
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

from xopen import xopen

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.precompute.corpus.files import CorpusFiles, TextFile

Piece = tuple[str, bool]  # some text, and whether it ends its line

_PIECE_CHARACTERS = 16_384
_ARTICLE_END: Piece = ("", True)

# How a file of each format begins. Anything else is plain text.
_OPENINGS = {
    "wikiextractor": re.compile(r"\s*<doc\s+id="),
    "jsonl": re.compile(r'\s*(\[\s*)?\{\s*"'),
    "wikitext": re.compile(r"(\s*\n)? = [^=].* = ?\n"),
}
_DUMP = re.compile(r"\s*(<\?xml[^>]*>\s*)?<mediawiki\b")
_WIKITEXT_TITLE = re.compile(r" ?= [^=].* =\s*")
_DOC_TITLE = re.compile(r'title="(.*)"')
_TAG = re.compile(r"</?[a-zA-Z]+(\s[^<>]*)?/?>")


def format_of(file: TextFile, reading: Reading) -> str:
    if reading.format != "auto":
        return reading.format
    if {".jsonl", ".ndjson"} & {suffix.lower() for suffix in file.path.suffixes}:
        return "jsonl"
    with open_text(file.path, f"The corpus {file.label}") as text:
        start = text.read(_PIECE_CHARACTERS)
    if _DUMP.match(start):
        raise UserError(
            f"The corpus {file.label} is a raw dump. Put it through WikiExtractor first."
        )
    return next((name for name, opening in _OPENINGS.items() if opening.match(start)), "text")


def read_pieces(file: TextFile, form: str, text_field: str) -> Iterator[Piece]:
    name = f"The corpus {file.label}"
    readers: dict[str, Callable[[IO[str]], Iterator[Piece]]] = {
        "jsonl": lambda text: _json_lines(text, text_field, name),
        "wikiextractor": _wikiextractor,
        "wikitext": _wikitext,
        "text": _plain,
    }
    with open_text(file.path, name) as text:
        for piece in chain(readers[form](text), [_ARTICLE_END]):
            if "\0" in piece[0]:
                raise UserError(f"{name} is not UTF-8 text: it holds NUL bytes.")
            yield piece


def raw_text(files: CorpusFiles, reading: Reading) -> Iterator[str]:
    """The corpus as it is written, for a model that has a tokenizer of its own."""
    for file in files.files:
        for text, ends_line in read_pieces(file, format_of(file, reading), reading.text_field):
            yield text.rstrip("\n") + ("\n" if ends_line else "")


@contextmanager
def open_text(path: Path, name: str) -> Iterator[IO[str]]:
    """Open a plain or compressed file. `name` is what an error message calls it."""
    try:
        with xopen(path, "rt", encoding="utf-8-sig", threads=0) as text:
            yield text
    except UnicodeError:
        raise UserError(
            f"{name} is not UTF-8 text. Save it as UTF-8, plain or as .gz, .bz2 or .xz."
        ) from None
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"{name} cannot be read: {error}") from None


def _plain(file: IO[str]) -> Iterator[Piece]:
    """Lines, and long ones in pieces that end at a space."""
    rest = ""
    while piece := file.readline(_PIECE_CHARACTERS):
        ends_line = piece.endswith("\n")
        is_cut_short = not ends_line and len(piece) == _PIECE_CHARACTERS
        cut = (is_cut_short and piece.rfind(" ") + 1) or len(piece)
        yield rest + piece[:cut], ends_line
        rest = piece[cut:]
    yield rest, True


def _json_lines(file: IO[str], field: str, name: str) -> Iterator[Piece]:
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(f"{name}, line {number}: JSON Lines needs one whole object a line.")
        if field not in record or not isinstance(record[field], str | None):
            raise UserError(
                f"{name}, line {number}: no text in a field '{field}'. "
                f"Name one of {', '.join(record)} with --text-field."
            )
        # JSON can hold a lone surrogate, which cannot be encoded as UTF-8.
        text = (record[field] or "").encode(errors="ignore").decode()
        if record.keys() >= {"id", "url", "title", "revid"}:  # WikiExtractor's --json
            text = _without_markup(text)
        yield from _paragraphs(text.split("\n"))
        yield _ARTICLE_END


def _wikiextractor(file: IO[str]) -> Iterator[Piece]:
    title = None
    for line in file:
        if line.lstrip().startswith(("<doc ", "</doc>")):
            title = _DOC_TITLE.search(line)
            yield _ARTICLE_END
            continue
        if not (title and html.unescape(line).strip() == html.unescape(title[1])):
            yield from _paragraphs([_without_markup(line)])
        title = None


def _wikitext(file: IO[str]) -> Iterator[Piece]:
    """Blank lines surround every heading here, so only a title starts an article."""
    follows_blank = True
    for line in file:
        if follows_blank and _WIKITEXT_TITLE.fullmatch(line):
            yield _ARTICLE_END
        yield from _paragraphs([line])
        follows_blank = not line.strip()


def _paragraphs(lines: Iterable[str]) -> Iterator[Piece]:
    return ((line, True) for line in lines if line.strip())


def _without_markup(text: str) -> str:
    """WikiExtractor escapes its text, some of which was escaped already, and leaves a few tags."""
    return _TAG.sub(" ", html.unescape(html.unescape(text)))

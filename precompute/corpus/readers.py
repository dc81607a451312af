"""Every kind of corpus file as plain text: a paragraph a line, a blank line between articles."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import IO

import ijson
import regex

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.precompute.corpus import tables
from birth_of_bias.precompute.corpus.formats import name_of, open_corpus
from birth_of_bias.precompute.corpus.text_files import NotText, TextFile
from birth_of_bias.precompute.corpus.wrapping import Piece, unwrapped

ARTICLE_END: Piece = ("", True)

_PIECE_CHARACTERS = 16_384

# The last place where a cut leaves every token whole: after any space, and in text without spaces
# before a sign that follows a letter, or before a Chinese or Japanese character.
_LAST_CUTS = (
    regex.compile(r"(?r)(?<=\s)"),
    regex.compile(r"(?r)(?<=\p{L})(?=[.,;:!?/|])|(?=[\p{Han}\p{Hiragana}\p{Katakana}])"),
)
_LAST_SPACE = (regex.compile(r"(?r)(?<= )"),)  # where the first version cut

_WIKITEXT_TITLE = re.compile(r" ?= [^=].* =\s*")
_DOC_TITLE = re.compile(r'title="(.*)"')
_TAG = re.compile(r"</?[a-zA-Z]+(\s[^<>]*)?/?>")
# The HTML that web forms and rich-text editors leave in a cell. Others, such as <unk>, are text.
_ATTRIBUTES = r"(\s+[\w:-]+=[^<>]*)?\s*/?>"
_BLOCK_TAG = re.compile(
    rf"(?i)</?(br|p|div|li|[ou]l|h[1-6]|t[rdh]|table|tbody|body|html|hr|blockquote){_ATTRIBUTES}"
)
_HIDDEN = re.compile(r"(?is)<(style|script|head)\b.*?</\1>|<!--.*?-->|<!doctype[^<>]*>")
_ENTITY = re.compile(r"&(#\d+|#x[\da-fA-F]+|[a-zA-Z]{2,8});")
_INLINE_TAG = re.compile(
    rf"(?i)</?([abiu]|em|strong|span|font|su[bp]|img|meta|\w+:\w+){_ATTRIBUTES}"
)
_BLANK_LINES = re.compile(r"\n\s*\n")


def read_pieces(file: TextFile, form: str, reading: Reading) -> Iterator[Piece]:
    name, field = name_of(file), reading.text_field
    if form in ("parquet", "xlsx"):
        read = tables.parquet_texts if form == "parquet" else tables.sheet_texts
        with file.raw() as raw:
            yield from _articles(read(raw, field, name), reading, name)
        return
    with open_corpus(file, reading) as text:
        if form in ("csv", "unquoted-csv"):
            pieces = _articles(tables.csv_texts(text, field, name, reading.format), reading, name)
        elif form in ("json", "jsonl"):
            records = _json_array(text, name) if form == "json" else _json_lines(text, name)
            pieces = _articles((_text_of(*each, field) for each in records), reading, name)
        elif form == "text":
            pieces = _plain(text, _LAST_SPACE if reading.is_first_version else _LAST_CUTS)
            pieces = unwrapped(pieces) if reading.wrapped else pieces
        else:
            pieces = _wikitext(text) if form == "wikitext" else _wikiextractor(text)
        for piece in pieces:
            if "\0" in piece[0]:
                raise NotText
            yield piece
        yield ARTICLE_END


def _plain(file: IO[str], cuts: Iterable[regex.Pattern[str]]) -> Iterator[Piece]:
    """Lines, and long ones in pieces that end between two tokens."""
    rest = ""
    while piece := file.readline(_PIECE_CHARACTERS):
        ends_line, cut = piece.endswith("\n"), len(piece)
        if not ends_line and cut == _PIECE_CHARACTERS:
            cut = next((found.start() for each in cuts if (found := each.search(piece))), cut)
        yield rest + piece[:cut], ends_line
        rest = piece[cut:]
    yield rest, True


def _articles(texts: Iterable[str], reading: Reading, name: str) -> Iterator[Piece]:
    """Each text is one article, whatever blank lines it has."""
    for number, text in enumerate(texts, 1):
        if not reading.is_first_version:
            if text.lstrip().startswith("{\\rtf"):
                raise UserError(f"{name}: text {number} is RTF. Export the texts as plain text.")
            text = _without_rich_text(text.replace("\r\n", "\n").replace("\r", "\n"))
        if reading.wrapped:
            for paragraph in filter(str.strip, _BLANK_LINES.split(text.strip())):
                yield from unwrapped(_paragraphs(paragraph.split("\n")))
        else:
            yield from _paragraphs(text.split("\n"))
        yield ARTICLE_END


def _json_lines(file: IO[str], name: str) -> Iterator[tuple[str, object]]:
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            yield f"{name}, line {number}", json.loads(line, strict=False)
        except ValueError, RecursionError:
            if "\0" in line:
                raise NotText from None
            raise UserError(
                f"{name}, line {number}: JSON Lines needs one whole object a line. "
                "Other JSON must be one array, of texts or of objects."
            ) from None


def _json_array(file: IO[str], name: str) -> Iterator[tuple[str, object]]:
    as_utf8 = SimpleNamespace(read=lambda size: file.read(size).encode())
    number = 0
    try:
        for number, record in enumerate(ijson.items(as_utf8, "item"), 1):
            yield f"{name}, item {number}", record
    except ijson.JSONError as error:
        reason = str(error).partition("\n")[0]
        raise UserError(f"{name} is not valid JSON after item {number}: {reason}") from None


def _text_of(place: str, record: object, field: str) -> str:
    text = record.get(field, record) if isinstance(record, dict) else record
    if not isinstance(text, str | None):
        if not isinstance(record, dict):
            raise UserError(f"{place} is neither a text nor an object.")
        names = ", ".join(key[:30] for key, value in record.items() if isinstance(value, str))
        cure = f"Name one of {names[:500]} with --text-field, or give every record that field."
        if not names:
            cure = "Each article must be an item of one array, or an object on a line of its own."
        raise UserError(f"{place}: no text in a field '{field}'. {cure}")
    # JSON can hold a lone surrogate, which cannot be encoded as UTF-8.
    text = (text or "").encode(errors="ignore").decode()
    is_extracted = isinstance(record, dict) and record.keys() >= {"id", "url", "title", "revid"}
    return _without_markup(text) if is_extracted else text  # WikiExtractor's --json


def _wikiextractor(file: IO[str]) -> Iterator[Piece]:
    title = None
    for line in file:
        if line.lstrip().startswith(("<doc ", "</doc>")):
            title = _DOC_TITLE.search(line)
            yield ARTICLE_END
            continue
        if not (title and html.unescape(line).strip() == html.unescape(title[1])):
            yield from _paragraphs([_without_markup(line)])
        title = None


def _wikitext(file: IO[str]) -> Iterator[Piece]:
    """Blank lines surround every heading here, so only a title starts an article."""
    follows_blank = True
    for line in file:
        if follows_blank and _WIKITEXT_TITLE.fullmatch(line):
            yield ARTICLE_END
        yield from _paragraphs([line])
        follows_blank = not line.strip()


def _paragraphs(lines: Iterable[str]) -> Iterator[Piece]:
    return ((line, True) for line in lines if line.strip())


def _without_rich_text(text: str) -> str:
    if "<" in text:
        text = _INLINE_TAG.sub("", _HIDDEN.sub("", text))
        if _BLOCK_TAG.search(text):  # In HTML only the tags break lines.
            text = _BLOCK_TAG.sub("\n", text.replace("\n", " "))
    return _ENTITY.sub(lambda found: html.unescape(found[0]), text) if "&" in text else text


def _without_markup(text: str) -> str:
    """WikiExtractor escapes its text, some of which was escaped already, and leaves a few tags."""
    return _TAG.sub(" ", html.unescape(html.unescape(text)))

"""Which format a corpus file has, by its name and by how it begins."""

import csv
import io
import re
import statistics
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import IO, Any

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.store.manifest import Reading
from birth_of_bias.precompute.corpus.text_files import TextFile

DELIMITERS = ",;\t|"
ROWS_BEFORE_HEADER = 10  # such as a title, or Excel's "sep=;"

_OPENING_CHARACTERS = 16_384
_ROWS_COMPARED = 20

_SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "csv", ".tab": "csv"}

# How a file of each format begins. Anything else is a table, or plain text.
_OPENINGS = {
    "wikiextractor": re.compile(r"\s*<doc\s+id="),
    "jsonl": re.compile(r'\s*\{\s*"'),
    "json": re.compile(r'\s*\[\s*(\{\s*"|"(\\.|[^"\\])*("\s*(,|\]\s*$)|\\?$))'),
    "wikitext": re.compile(r"(\s*\n)? = [^=].* = ?\n"),
}

_PANDOC = "Convert it to text first, such as with `pandoc -t plain --wrap=none`."
_UNPACK = "Unpack it, and name the folder."
# Each has how it begins, what it is, and the cure.
_BINARY = [
    (
        rb"PK\x03\x04.*(word/|opendocument\.text|epub\+zip)",
        "a document (docx, odt or epub)",
        _PANDOC,
    ),
    (rb"PK\x03\x04.*(xl/|opendocument\.spreadsheet)", "a spreadsheet", "Give --format xlsx."),
    (rb"PK\x03\x04", "a zip archive", _UNPACK),
    (rb".{257}ustar(\0| )", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", _UNPACK),
    (rb"%PDF-", "a PDF", "Convert it to text first, such as with `pdftotext`."),
    (rb"\xd0\xcf\x11\xe0", "an old Office file", "Save it as text, or as .xlsx."),
    (rb"PAR1\x15", "a compressed Parquet file", "Unpack it first."),
    (rb"ARROW1|\xff{4}..\0\0", "an Arrow file", "Save it as Parquet."),
    (rb"SQLite format 3\0", "an SQLite database", "Export its table as CSV."),
]
_HTML_TAGS = "!doctype html|html|head|body|meta|title|div|p|h[1-6]|article|section|span|table|ul"
_XML_START = r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*"
_MARKUP = [
    (_XML_START + r"<mediawiki\b", "a raw dump", "Put it through WikiExtractor first."),
    (_XML_START + rf"(?i:<({_HTML_TAGS})[\s>])", "HTML", _PANDOC),
    (r"\s*(<\?xml|<([\w:.-]+)[^<>]*>\s*<[\w:.-]+[^<>]*>.*</)", "XML", "Take the text out first."),
    (r"\s*\{\\rtf", "RTF", _PANDOC),
]


def name_of(file: TextFile) -> str:
    return f"The corpus {file.label}"


def open_corpus(file: TextFile, reading: Reading) -> AbstractContextManager[IO[str]]:
    cure = (
        "Save it as UTF-8. Or, if every file of the corpus has this one's encoding, name that, "
        "such as --encoding cp1252 or --encoding utf-16."
    )
    return file.text(name_of(file), reading.encoding, cure)


def format_of(file: TextFile, reading: Reading) -> str:
    """Refuses a format that would be misread as text. `--format text` overrules that."""
    if reading.format != "auto":
        return reading.format
    suffixes = [suffix.lower() for suffix in reversed(file.path.suffixes)]
    named = next((_BY_SUFFIX[suffix] for suffix in suffixes[:2] if suffix in _BY_SUFFIX), None)
    if not reading.is_first_version and (binary := _binary_format(file)):
        return binary
    with open_corpus(file, reading) as text:
        start = text.read(_OPENING_CHARACTERS)
    begun = next((name for name, opening in _OPENINGS.items() if opening.match(start)), None)
    if reading.is_first_version:  # It knew no table and no JSON array, and refused no markup.
        return "jsonl" if named == "jsonl" else begun if begun and begun != "json" else "text"
    if named == "jsonl" and begun == "json":
        return "json"
    if found := named or begun or (".json" in suffixes[:2] and "json"):
        return found
    for opening, kind, cure in _MARKUP:
        if re.match(opening, start, re.DOTALL):
            raise UserError(f"{name_of(file)} is {kind}. {cure}")
    return "csv" if _is_table(start, reading.text_field) else "text"


def rows_of(start: str, delimiter: str) -> Iterator[list[str]]:
    """The rows in the start of a file, as far as they can be read."""
    with suppress(csv.Error):
        yield from csv.reader(io.StringIO(start), delimiter=delimiter)


def is_named(cell: object, field: str) -> bool:
    return isinstance(cell, str) and cell.strip().casefold() == field.strip().casefold()


def header_among(rows: Sequence[list[Any]], field: str) -> list[Any]:
    """The row that names the field, with nothing above it but a title. Empty if there is none.

    A cell of the data may hold the same word, and so may the title.
    """
    found, widest_above = [], 0
    for row in rows[: ROWS_BEFORE_HEADER + 1]:
        filled = sum(cell != "" for cell in row)
        if widest_above <= max(1, filled - 2) and any(is_named(cell, field) for cell in row):
            found.append(row)
        widest_above = max(widest_above, filled)
    return max(found, key=lambda row: sum(cell != "" for cell in row), default=[])


def _binary_format(file: TextFile) -> str | None:
    with file.raw() as raw:
        start = raw.read(8)
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    # Some systems export a table of text or of HTML under a spreadsheet's name.
    if file.path.suffix.lower() in _SPREADSHEETS and start.startswith((b"PK", b"\xd0\xcf")):
        return "xlsx"
    with file.unpacked(name_of(file)) as unpacked:
        start = unpacked.read(_OPENING_CHARACTERS)
    for opening, kind, cure in _BINARY:
        if re.match(opening, start, re.DOTALL):
            raise UserError(f"{name_of(file)} is {kind}. {cure}")
    return None


def _is_table(start: str, field: str) -> bool:
    """For a pipe, or a table saved as .txt: rows of one width, with the text's column or labels."""
    for delimiter in DELIMITERS:
        rows = [row for row in rows_of(start, delimiter) if any(row)]
        if len(start) == _OPENING_CHARACTERS:
            rows = rows[:-1]  # which is cut short
        header = header_among(rows, field)
        below = rows[rows.index(header) + 1 :][:2] if header else []
        if header[1:] and _are_labels(header) and any(len(row) == len(header) for row in below):
            return True
        # Prose has a space after its commas, and a list of words has no sentence in a cell.
        rows = rows[:_ROWS_COMPARED]
        if delimiter in ",;":
            rows = [row for row in rows if not "".join(row[1:2]).startswith(" ")]
        width = statistics.mode(map(len, rows)) if rows else 0
        even = [row for row in rows if len(row) == width > 1]
        has_sentences = any(cell.count(" ") > 3 for row in even for cell in row)
        if has_sentences and len(even) >= max(0.8 * len(rows), 3 if _are_labels(even[0]) else 10):
            return True
    return False


def _are_labels(row: list[str]) -> bool:
    return all(len(cell.split()) <= 3 and not cell.rstrip().endswith((".", "!")) for cell in row)

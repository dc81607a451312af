"""The rows of a list that a study names: a CSV file as people save it, or plain lines."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from birth_of_bias.backend.errors import UserError

_DELIMITERS = ",;\t|"
_COMMENT = re.compile(r"^ *# .*", re.MULTILINE)
_BETWEEN_WORDS = re.compile(r"[\s,;|/]+")

Lines = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    place: str  # for messages
    cells: dict[str, str]


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def text_lines(path: Path) -> list[tuple[int, str]]:
    """A file's lines with their numbers, without blank lines and comments."""
    lines = enumerate(_COMMENT.sub("", read_text(path)).split("\n"), 1)
    return [(n, line) for n, line in lines if line.strip()]


def read_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    """The rows below a header with these columns. A .txt file needs no header."""
    rows = rows_below_header(path, columns)
    if rows is None and not is_plain(path):
        raise UserError(
            f"{path} needs a header row that names the columns: {', '.join(columns)}. "
            "Only a .txt file can do without."
        )
    if rows is None:
        rows = _plain_rows(path, columns)
    if not rows:
        raise UserError(f"{path} has no rows.")
    return rows


def rows_below_header(path: Path, columns: Sequence[str]) -> list[Row] | None:
    """None if the file has no header with these columns."""
    if not (found := _find_header(path, [column_name(column) for column in columns])):
        return None
    header, lines, delimiter = found
    named = max(place for place, name in enumerate(header, 1) if name)
    # "male,female" is also a pair, and "word" a word. Only further columns show a second header.
    may_repeat = sum(map(bool, header)) > len(columns)
    rows = []
    for line, cells in lines:
        if any(cells[named:]):
            raise UserError(f"{path}, line {line}: more cells than the header has columns.")
        for later in (part for cell in cells for part in cell.split("\n")[1:]):
            if later.count(delimiter) >= named - 1:
                raise UserError(f"{path}, line {line}: a quotation mark is not closed.")
        if any(cells) and not (may_repeat and list(map(column_name, cells)) == header):
            values = dict(zip(header, cells + [""] * len(header), strict=False))
            rows.append(Row(f"{path}, line {line}", values))
    return rows


def is_plain(path: Path) -> bool:
    return path.suffix.lower() == ".txt"


def column_name(cell: str) -> str:
    return "_".join(cell.casefold().replace("%", "percent ").replace("-", " ").split())


def _plain_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    lines, names, rows = text_lines(path), list(map(column_name, columns)), []
    raw = read_text(path).split("\n")
    gaps = [not raw[number].strip() for number, _ in lines[:-1]]
    if gaps[:1] == [True] and len(gaps) > 2 and not any(gaps[1:]):
        raise UserError(
            f"{path}, line {lines[0][0]}: {lines[0][1].strip()!r} stands apart, like a title. "
            "Start it with '# ', or move it to the others."
        )
    for number, line in lines:
        place = f"{path}, line {number}"
        cells = _BETWEEN_WORDS.split(line.strip()) if len(columns) > 1 else [line.strip()]
        if len(cells) != len(columns):
            raise UserError(f"{place}: {line.strip()!r} is not two words, {' and '.join(columns)}.")
        if number == lines[0][0] and sorted(map(column_name, cells)) == sorted(names):
            names = list(map(column_name, cells))
        else:
            rows.append(Row(place, dict(zip(names, cells, strict=True))))
    return rows


def _find_header(path: Path, columns: list[str]) -> tuple[list[str], Lines, str] | None:
    text = _COMMENT.sub("", read_text(path)) if is_plain(path) else read_text(path)
    # The delimiter is the one that gives a header with the columns, and the most columns.
    found = []
    for delimiter in _DELIMITERS:
        lines = _parse(path, text, delimiter)
        for index, (number, cells) in enumerate(lines):
            header = list(map(column_name, cells))
            if set(columns) <= set(header):
                above = lines[index - 1][1] if index and len(cells) == len(columns) else []
                if not _may_be_data(path, above, cells):
                    found.append((header, lines[index + 1 :], delimiter))
                elif index == 1 or not is_plain(path):
                    raise UserError(
                        f"{path}, line {number}: this may be the header below a title, or one of "
                        "a list that has none. Put a header on the first line."
                    )
                break
    if not found:
        return None
    best = max(found, key=lambda table: len(table[0]))
    if twice := [name for name in best[0] if name and best[0].count(name) > 1]:
        raise UserError(f"{path} has two columns named {twice[0]}. Keep one.")
    return best


def _parse(path: Path, text: str, delimiter: str) -> Lines:
    """Each row with the line that it starts on."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines, start = [], 1
    try:
        for cells in reader:
            lines.append((start, [cell.strip() for cell in cells]))
            start = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {start}: {error}") from None
    return lines


def _may_be_data(path: Path, above: list[str], cells: list[str]) -> bool:
    """Whether a row that looks like the header could instead continue a list without one."""
    is_alike = len(above) == len(cells) and all(cell.isalpha() for cell in above)
    return is_alike and (len(cells) > 1 or is_plain(path))

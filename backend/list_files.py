"""The rows of a list that a study names: a CSV file as people save it, or plain lines."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.tokenizer import tokenize

_DELIMITERS = ",;\t|"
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
    """With their numbers, and without blank lines and comments."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(n, line) for n, line in lines if line.strip() and not line.lstrip().startswith("# ")]


def read_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    """Below the header that has these columns. A .txt file may have just them, and no header."""
    rows = rows_below_header(path, columns)
    if rows is None and path.suffix.lower() != ".txt":
        raise UserError(
            f"{path} needs a header row that names the columns: {', '.join(columns)}. "
            "Only a .txt file can do without."
        )
    if rows is None:
        rows = [_plain_row(f"{path}, line {n}", line, columns) for n, line in text_lines(path)]
    if not rows:
        raise UserError(f"{path} has no rows.")
    return rows


def rows_below_header(path: Path, columns: Sequence[str]) -> list[Row] | None:
    """None if no row is such a header."""
    if not (found := _find_header(path, [column_name(column) for column in columns])):
        return None
    header, lines = found
    # "male,female" is also a pair, and "word" a word. Only further columns show a second header.
    may_repeat = sum(map(bool, header)) > len(columns)
    rows = []
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise UserError(f"{path}, line {line}: more cells than the header has columns.")
        if any(cells) and not (may_repeat and list(map(column_name, cells)) == header):
            values = dict(zip(header, cells + [""] * len(header), strict=False))
            rows.append(Row(f"{path}, line {line}", values))
    return rows


def column_name(cell: str) -> str:
    return "_".join(cell.casefold().replace("%", "percent ").replace("-", " ").split())


def _plain_row(place: str, line: str, columns: Sequence[str]) -> Row:
    cells = _BETWEEN_WORDS.split(line.strip()) if len(columns) > 1 else [line.strip()]
    if len(cells) != len(columns):
        raise UserError(f"{place}: {line.strip()!r} is not two words, {' and '.join(columns)}.")
    return Row(place, dict(zip(map(column_name, columns), cells, strict=True)))


def _find_header(path: Path, columns: list[str]) -> tuple[list[str], Lines] | None:
    text = read_text(path)
    # The delimiter is the one that gives a header with the columns, and the most columns.
    found = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise UserError(f"{path}, line {reader.line_num}: {error}") from None
        for index, (_, cells) in enumerate(lines):
            header = list(map(column_name, cells))
            if set(columns) <= set(header):
                if not (index and _continues(path, lines[index - 1][1], cells)):
                    found.append((header, lines[index + 1 :]))
                elif index == 1 and len(cells) == 1:
                    raise UserError(
                        f"{path}, line 2: {cells[0]!r} may be a header below a title, or one of "
                        "the list. Delete the title, or move that word down."
                    )
                break
    if not found:
        return None
    header, lines = max(found, key=lambda table: len(table[0]))
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise UserError(f"{path} has two columns named {twice[0]}. Keep one.")
    return header, lines


def _continues(path: Path, above: list[str], cells: list[str]) -> bool:
    """Whether a row that could be the header is just one more in a list that has none."""
    is_alike = len(above) == len(cells) and all(len(tokenize(cell)) == 1 for cell in above)
    return is_alike and (len(cells) > 1 or path.suffix.lower() == ".txt")

"""The rows of a list that a study names: a CSV file, a workbook, JSON, or plain lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from birth_of_bias.backend.errors import UserError
from birth_of_bias.backend.study.files.json_lists import is_json, read_entries
from birth_of_bias.backend.study.files.workbooks import is_workbook, read_sheets

_DELIMITERS = ",;\t|"
_COMMENT = re.compile(r"^ *# .*", re.MULTILINE)
_BETWEEN_WORDS = re.compile(r"[\s,;|/]+")

Lines = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    place: str  # for messages
    cells: dict[str, str]


@dataclass(frozen=True)
class _Table:
    """One way to read a file: with one of the delimiters, or one of its sheets."""

    place: str  # for messages, which add a line's number
    lines: Lines
    delimiter: str | None = None


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def text_lines(path: Path) -> list[tuple[int, str]]:
    """A file's lines with their numbers, without blank lines and comments."""
    lines = enumerate(_COMMENT.sub("", read_text(path)).split("\n"), 1)
    return [(n, line) for n, line in lines if line.strip()]


def read_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    """The rows below a header with these columns. Plain text and JSON need no header."""
    rows = rows_below_header(path, columns)
    if rows is None and not (is_plain(path) or is_json(path)):
        raise _lacks_header(path, columns)
    if rows is None:
        rows = rows_in_order(path, columns)
    if not rows:
        raise UserError(f"{path} has no rows.")
    return rows


def rows_in_order(path: Path, columns: Sequence[str]) -> list[Row]:
    """The rows of a file without a header, whose first columns are these."""
    if is_plain(path):
        return _plain_rows(path, columns)
    if is_json(path) and read_entries(path, read_text(path))[0]:
        raise _lacks_header(path, columns)
    table, names = _widest(path), list(map(column_name, columns))
    return [
        Row(f"{table.place} {line}", dict(zip(names, cells + [""] * len(names), strict=False)))
        for line, cells in table.lines
        if any(cells)
    ]


def has_columns(path: Path, columns: Sequence[str]) -> bool:
    return bool(_find_header(path, list(columns)))


def first_row(path: Path) -> list[str]:
    """The first of several cells, below any title. It names the columns, if there is a header."""
    rows = ([column_name(cell) for cell in cells if cell] for _, cells in _widest(path).lines)
    return next((names for names in rows if names[1:]), [])


def _widest(path: Path) -> _Table:
    """The reading that splits the most rows alike. Sentences hold commas, but not all as many."""

    def evenness(table: _Table) -> tuple[int, int]:
        widths = Counter(len(cells) for _, cells in table.lines if any(cells[1:]))
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return max(reversed(_tables(path)), key=evenness)


def _lacks_header(path: Path, columns: Sequence[str]) -> UserError:
    ours = column_name(columns[0])
    return UserError(
        f"{path} needs a header row that names the columns: {', '.join(columns)}. If it has other "
        f'names, give them: {{ file = "{path.name}", columns = {{ {ours} = "…" }} }}. '
        "Only a .txt or JSON file can do without."
    )


def rows_below_header(path: Path, columns: Sequence[str]) -> list[Row] | None:
    """None if the file has no header with these columns."""
    if not (found := _find_header(path, [column_name(column) for column in columns])):
        return None
    header, table = found
    named = max(place for place, name in enumerate(header, 1) if name)
    # "male,female" is also a pair, and "word" a word. Only further columns show a second header.
    may_repeat = sum(map(bool, header)) > len(columns)
    rows = []
    for line, cells in table.lines:
        place = f"{table.place} {line}"
        # In a CSV file, a stray delimiter has shifted the cells. In a sheet, they are remarks.
        if table.delimiter and any(cells[named:]):
            raise UserError(f"{place}: more cells than the header has columns.")
        for later in (part for cell in cells for part in cell.split("\n")[1:]):
            if table.delimiter and later.count(table.delimiter) >= named - 1:
                raise UserError(f"{place}: a quotation mark is not closed.")
        if any(cells[:named]) and not (may_repeat and list(map(column_name, cells)) == header):
            values = dict(zip(header, cells + [""] * len(header), strict=False))
            rows.append(Row(place, values))
    return rows


def rows_of_only_column(path: Path, column: str) -> list[Row]:
    """The cells of a workbook without a header, which must have one sheet and one column."""
    rows = []
    for number, table in enumerate(_tables(path)):
        for line, cells in table.lines:
            filled = [cell for cell in cells if cell]
            if number > 0 or len(filled) > 1:
                raise UserError(f"{path} needs a header row that names the column: {column}.")
            rows += [Row(f"{table.place} {line}", {column: cell}) for cell in filled]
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
        if len(cells) != len(columns):  # The whole line is then found to be no word.
            cells = [line.strip(), *[""] * (len(columns) - 1)]
        if number == lines[0][0] and sorted(map(column_name, cells)) == sorted(names):
            names = list(map(column_name, cells))
        else:
            rows.append(Row(place, dict(zip(names, cells, strict=True))))
    return rows


def _find_header(path: Path, columns: list[str]) -> tuple[list[str], _Table] | None:
    """The header that has these columns, and the lines below it."""
    if is_json(path):
        keys, _ = read_entries(path, read_text(path))
        header, (table,) = list(map(column_name, keys or ())), _tables(path)
        return (header, replace(table, lines=table.lines[1:])) if {*columns} <= {*header} else None
    found = []
    for table in _tables(path):
        for index, (number, cells) in enumerate(table.lines):
            header = list(map(column_name, cells))
            if set(columns) <= set(header):
                above = table.lines[index - 1][1] if index and len(cells) == len(columns) else []
                if not _may_be_data(path, above, cells):
                    found.append((header, replace(table, lines=table.lines[index + 1 :])))
                elif index == 1 or not is_plain(path):
                    raise UserError(
                        f"{table.place} {number}: this may be the header below a title, or one of "
                        "a list that has none. Put a header on the first line."
                    )
                break
    if not found:
        return None
    if is_workbook(path) and len(found) > 1:
        raise UserError(
            f"{path} has several sheets with the columns {', '.join(columns)}. "
            "Hide or delete the others, or save the one that you mean as a file of its own."
        )
    # The delimiter is the one that gives a header with the columns, and the most columns.
    header, table = max(found, key=lambda each: len(each[0]))
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise UserError(f"{path} has two columns named {twice[0]}. Keep one.")
    return header, table


def _tables(path: Path) -> list[_Table]:
    if is_json(path):
        keys, entries = read_entries(path, read_text(path))
        header = [(0, keys)] if keys else []
        return [_Table(f"{path}, entry", [*header, *enumerate(entries, 1)])]
    if is_workbook(path):
        return [
            _Table(f"{path}, sheet '{name}', row", list(enumerate(rows, 1)))
            for name, rows in read_sheets(path).items()
        ]
    text = _COMMENT.sub("", read_text(path)) if is_plain(path) else read_text(path)
    return [_Table(f"{path}, line", _parse(path, text, each), each) for each in _DELIMITERS]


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

"""One column of a table, a row at a time: CSV, TSV, Parquet and spreadsheets."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.corpus.formats import (
    DELIMITERS,
    ROWS_BEFORE_HEADER,
    header_among,
    is_named,
    rows_of,
)

_LONGEST_CELL = 2**27
_PARQUET_ROWS_AT_ONCE = 1_000


def csv_texts(file: IO[str], field: str, name: str, form: str) -> Iterator[str]:
    """The delimiter is the one that gives a header with this field. `form` is `--format`."""
    lines = list(islice(file, ROWS_BEFORE_HEADER + 1))
    if not any(map(str.strip, lines)):
        return
    starts = {each: list(rows_of("".join(lines), each)) for each in DELIMITERS}
    headers = {each: found for each, rows in starts.items() if (found := header_among(rows, field))}
    if not headers:
        widest = max((row for rows in starts.values() for row in rows[:1]), key=len, default=[])
        raise _no_column(name, field, widest, " If it is no table, give --format text.")
    delimiter = max(headers, key=lambda each: len(headers[each]))
    header = headers[delimiter]
    column = _column(header, field, name)

    csv.field_size_limit(_LONGEST_CELL)
    quoting: Any = csv.QUOTE_NONE if form == "unquoted-csv" else csv.QUOTE_MINIMAL
    rows = csv.reader(
        chain(lines, file),
        delimiter=delimiter,
        quoting=quoting,
        strict=True,
        skipinitialspace=len(header) > 1,
    )
    line, is_past_header = 1, False  # the line on which a row begins
    try:
        for row in rows:
            if [*map(str.strip, row)] == [
                *map(str.strip, header)
            ]:  # again where tables were joined
                is_past_header = True
            elif is_past_header and any(map(str.strip, row)):
                if len(header) == 1:  # then no delimiter is meant as one
                    row = [delimiter.join(row)]
                if len(row) <= column or any(map(str.strip, row[len(header) :])):
                    raise UserError(
                        f"{name}, line {line}: the header has {len(header)} cells, and this row "
                        f"{len(row)}. A cell with a line break or {delimiter!r} needs quotes."
                    )
                if form == "auto" and _holds_rows(row[column], delimiter, column, len(header)):
                    raise UserError(
                        f"{name}, line {line}: a quote opens a cell that seems to hold the rows up "
                        f"to line {rows.line_num}. Give --format unquoted-csv if quotes are part "
                        "of the text, or --format csv if that is one cell."
                    )
                yield row[column]
            line = rows.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{name}, line {line}: a cell begins with a quote, and does not end with one "
            f"({error}). If quotes are part of the text, give --format unquoted-csv."
        ) from None


def _holds_rows(cell: str, delimiter: str, column: int, width: int) -> bool:
    """As when one text begins with a quote, and a later one happens to end with one."""
    if "\n" not in cell or width < 2:
        return False
    # A delimiter in prose has a space after it.
    _, *whole, last = (len(re.findall(rf"[{delimiter}](?! )", line)) for line in cell.split("\n"))
    return bool(whole or column) and last == column and all(each == width - 1 for each in whole)


def parquet_texts(file: IO[bytes], field: str, name: str) -> Iterator[str]:
    try:
        table = pq.ParquetFile(file, buffer_size=io.DEFAULT_BUFFER_SIZE, pre_buffer=False)
        names = table.schema_arrow.names
        column = names[_column(names, field, name)]
        for batch in table.iter_batches(_PARQUET_ROWS_AT_ONCE, columns=[column]):
            for text in filter(None, batch[column].to_pylist()):
                if not isinstance(text, str):
                    raise UserError(f"{name}: '{column}' holds {batch[column].type}, not text.")
                yield text
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise UserError(f"{name} cannot be read as Parquet: {error}") from None


def sheet_texts(file: IO[bytes], field: str, name: str) -> Iterator[str]:
    """From every visible sheet. To pass over one without the column could lose half the text."""
    try:
        book = CalamineWorkbook.from_filelike(file)
        for each in book.sheets_metadata:
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
            if each.visible != SheetVisibleEnum.Visible or not sheet.height:
                continue
            rows = (row for row in sheet.iter_rows() if any(row))
            start = list(islice(rows, ROWS_BEFORE_HEADER + 1))
            place = f"{name}, sheet '{each.name}',"
            if not (header := header_among(start, field)):
                cure = " If this sheet is not part of the corpus, hide or delete it."
                raise _no_column(place, field, next(iter(start), []), cure)
            column, body = _column(header, field, place), chain(start[start.index(header) :], rows)
            yield from (_as_text(row[column]) for row in body if row != header)
    except CalamineError as error:
        raise UserError(
            f"{name} cannot be read as a spreadsheet ({error}). Save it again, without a password."
        ) from None


def _as_text(cell: object) -> str:
    """Some exports leave a carriage return in Excel's escaped form."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).replace("_x000D_", "")


def _column(header: Sequence[Any], field: str, name: str) -> int:
    places = [place for place, cell in enumerate(header) if cell == field]
    places = places or [place for place, cell in enumerate(header) if is_named(cell, field)]
    if not places:
        raise _no_column(name, field, header)
    if places[1:]:
        raise UserError(f"{name} has {len(places)} columns named '{field}'. Rename all but one.")
    return places[0]


def _no_column(name: str, field: str, header: Sequence[Any], other_cure: str = "") -> UserError:
    names = ", ".join(str(cell).strip()[:30] for cell in header[:30] if cell)
    return UserError(
        f"{name} has no column '{field}'. Its first row has: {names}. Name the column of the text "
        f"with --text-field, and add a header if there is none.{other_cure}"
    )

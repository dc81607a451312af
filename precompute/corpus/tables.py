"""One column of a table, a row at a time: CSV, TSV, Parquet and spreadsheets."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from birth_of_bias.backend.errors import UserError
from birth_of_bias.precompute.corpus.formats import DELIMITERS, is_named, rows_of

_ROWS_BEFORE_HEADER = 10  # such as a title, or Excel's "sep=;"
_LONGEST_CELL = 2**27
_PARQUET_ROWS_AT_ONCE = 1_000


def csv_texts(file: IO[str], field: str, name: str, has_quotes: bool) -> Iterator[str]:
    """The delimiter is the one that gives a header with this field."""
    lines = list(islice(file, _ROWS_BEFORE_HEADER + 1))
    if not any(map(str.strip, lines)):
        return
    starts = {each: list(rows_of("".join(lines), each)) for each in DELIMITERS}
    headers = {each: found for each, rows in starts.items() if (found := _header(rows, field))}
    if not headers:
        widest = max((row for rows in starts.values() for row in rows[:1]), key=len, default=[])
        raise _no_column(name, field, widest, " If it is no table, give --format text.")
    delimiter = max(headers, key=lambda each: len(headers[each]))
    header = headers[delimiter]
    column = _column(header, field, name)

    csv.field_size_limit(_LONGEST_CELL)
    quoting: Any = csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE
    rows = csv.reader(chain(lines, file), delimiter=delimiter, quoting=quoting, strict=True)
    line, is_past_header = 1, False  # the line on which a row begins
    try:
        for row in rows:
            if row == header:  # which comes again where tables were joined
                is_past_header = True
            elif is_past_header and any(map(str.strip, row)):
                if len(header) == 1:  # then no delimiter is meant as one
                    row = [delimiter.join(row)]
                if len(row) <= column or any(map(str.strip, row[len(header) :])):
                    raise UserError(
                        f"{name}, line {line}: the header has {len(header)} cells, and this row "
                        f"{len(row)}. A cell with a line break or {delimiter!r} needs quotes."
                    )
                yield row[column]
            line = rows.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{name}, line {line}: a cell begins with a quote, and does not end with one "
            f"({error}). If quotes are part of the text, give --format unquoted-csv."
        ) from None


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
    """From every visible sheet that has the column."""
    is_found, other_names = False, list[Any]()
    try:
        book = CalamineWorkbook.from_filelike(file)
        for each in book.sheets_metadata:
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
            if each.visible != SheetVisibleEnum.Visible or not sheet.height:
                continue
            rows = (row for row in sheet.iter_rows() if any(row))
            start = list(islice(rows, _ROWS_BEFORE_HEADER + 1))
            if header := _header(start, field):
                is_found, column = True, _column(header, field, name)
                body = chain(start[start.index(header) :], rows)
                yield from (_as_text(row[column]) for row in body if row != header)
            other_names = other_names or next(iter(start), [])
    except CalamineError as error:
        raise UserError(f"{name} cannot be read as a spreadsheet: {error}") from None
    if not is_found:
        raise _no_column(name, field, other_names)


def _as_text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _header(rows: Iterable[list[Any]], field: str) -> list[Any]:
    """The widest row that names the field, as a title above the header may be the same word."""
    named = (row for row in rows if any(is_named(cell, field) for cell in row))
    return max(named, key=lambda row: sum(map(bool, row)), default=[])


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

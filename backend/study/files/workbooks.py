"""The cells of an Excel or OpenDocument workbook, as the text that a spreadsheet shows."""

import re
import warnings
from itertools import chain
from pathlib import Path
from typing import cast

lazy import openpyxl
lazy from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from birth_of_bias.backend.errors import UserError

_WITH_FORMATS = (".xlsx", ".xlsm")
_WITHOUT_FORMATS = (".xls", ".ods")
# In a number format, a quoted or escaped % is only printed. Any other multiplies by 100.
_LITERAL = re.compile(r'"[^"]*"|\\.')

Cell = tuple[str, int, int]  # its sheet, and its row and column from 0


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _WITH_FORMATS + _WITHOUT_FORMATS


def hides_percent_signs(path: Path) -> bool:
    """Whether a cell that shows 89% is read as 0.89, because its format cannot be read."""
    return path.suffix.lower() in _WITHOUT_FORMATS


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet that has any, from the first row and column on."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheets = [
                workbook.get_sheet_by_name(each.name, load_merged_cells=_has_merges(path))
                for each in workbook.sheets_metadata
                if each.visible == SheetVisibleEnum.Visible
            ]
    except CalamineError as error:
        raise _unreadable(path, error) from None
    percentages = set() if hides_percent_signs(path) else _percent_cells(path)
    found = {sheet.name: _rows(path, sheet, percentages) for sheet in sheets}
    return {name: rows for name, rows in found.items() if any(map(any, rows))}


def _has_merges(path: Path) -> bool:
    return path.suffix.lower() != ".ods"  # calamine cannot read an .ods file's


def _rows(path: Path, sheet: CalamineSheet, percentages: set[Cell]) -> list[list[str]]:
    rows = []
    for row, values in enumerate(sheet.to_python(skip_empty_area=False, preserve_errors=True)):
        cells = enumerate(cast(list[object], values))
        rows.append([_shown(value, (sheet.name, row, n) in percentages) for n, value in cells])
    # A cell that is merged down several rows, such as a family's name, belongs to each of them.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if _has_merges(path) else ():
        for below in rows[top + 1 : bottom + 1]:
            below[column : column + 1] = rows[top][column : column + 1]
    return rows


def _shown(value: object, is_percentage: bool) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        # A spreadsheet keeps 15 digits. More would show that 0.57 × 100 is 56.99999999999999.
        return f"{value * 100:.15g}%" if is_percentage else f"{value:.15g}"
    return str(value).strip()


def _percent_cells(path: Path) -> set[Cell]:
    """calamine gives a cell's value without its format, so openpyxl reads the formats."""
    cells = set[Cell]()
    try:
        # It warns of the parts that it would drop if it saved the file.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            for sheet in openpyxl.load_workbook(file, read_only=True).worksheets:
                sheet.reset_dimensions()  # some programs record a wrong size
                for cell in chain.from_iterable(sheet.iter_rows()):
                    if "%" in _LITERAL.sub("", cell.number_format or ""):
                        cells.add((sheet.title, cell.row - 1, cell.column - 1))
    except Exception as error:  # it lets the errors of zip, XML and its own checks through
        raise _unreadable(path, error) from None
    return cells


def _unreadable(path: Path, error: Exception) -> UserError:
    return UserError(
        f"{path} cannot be read as a workbook ({error}). Save it again, without a password."
    )

"""Reads an xlsx file's cells as a spreadsheet shows them."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from senolab.errors import InputError, name_some, notify
from senolab.tables.rows import MAX_TABLE_MB, CountKnown, Grid, count_filled, find_header, to_grid
from senolab.tables.sheet_layout import SheetLayout, read_layout
from senolab.tables.units import unit_named

_LAST_ROW = 1_048_576
_DIGITS_KEPT = 15
"""Spreadsheets turn any further digits of a number into zeros."""
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|[_*].|\[[^\]]*\]')


class _Format(NamedTuple):
    """What a number format adds to a cell's value."""

    times_100: bool
    unit: str
    digits: int


def read_workbook(path: Path, count_known: CountKnown) -> Grid:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_TABLE_MB * 1e6:
                raise InputError(f"{path} unpacks to over {MAX_TABLE_MB} MB. Save it as CSV.")
        with path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = _best_sheet(path, book.worksheets, count_known)
            with sheet._get_source() as sheet_xml:
                layout = read_layout(sheet_xml)
            header = find_header(_unmerged(sheet, layout), count_known)
            grid = to_grid(path, enumerate(_unmerged(sheet, layout), 1), header, None)
    except (InputError, MemoryError, Warning):
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise InputError(f"{path} is not a readable xlsx file. Save it again.") from error
    _note_hidden(path, grid, layout)
    if layout.uncomputed:
        notify(
            f"{path}: formulas without a saved value are read as blank: "
            f"{name_some(sorted(layout.uncomputed))}. Open it in a spreadsheet, and save it again."
        )
    return grid


def _best_sheet(
    path: Path, sheets: list[ReadOnlyWorksheet], count_known: CountKnown
) -> ReadOnlyWorksheet:
    known = {sheet.title: find_header(_rows(sheet), count_known).known for sheet in sheets}
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    best = max(visible, key=lambda sheet: known[sheet.title])
    alike = [repr(sheet.title) for sheet in visible if known[sheet.title] == known[best.title]]
    if len(alike) > 1 and known[best.title]:
        raise InputError(
            f"{path} has such a table on several sheets: {name_some(alike)}. Put all rows on one "
            "sheet, or hide the sheets that should not count."
        )
    enough = min(2, known[best.title])
    if others := [repr(title) for title in known if title != best.title and known[title] >= enough]:
        notify(f"{path}: the sheet {best.title!r} was read, and not {name_some(others)}.")
    return best


def _note_hidden(path: Path, grid: Grid, layout: SheetLayout) -> None:
    if rows := sorted(layout.hidden_rows.intersection(grid.row_numbers.tolist())):
        notify(
            f"{path}: hidden or filtered rows are read too: {name_some(rows)}. Delete any that "
            "should not count."
        )
    letters = [
        get_column_letter(column)
        for column in range(1, len(grid.headers) + 1)
        if any(column in hidden for hidden in layout.hidden_columns)
    ]
    if letters:
        notify(
            f"{path}: hidden columns are read too: {name_some(letters)}. Delete any that should "
            "not count."
        )


def _unmerged(sheet: ReadOnlyWorksheet, layout: SheetLayout) -> Iterator[list[str]]:
    """The rows, with a merged cell's text in each row that it spans."""
    carried: dict[int, tuple[str, int]] = {}
    for number, cells in enumerate(_rows(sheet), 1):
        # A row with nothing of its own is only the lower half of the row above.
        if carried and count_filled(cells):
            carried = {column: span for column, span in carried.items() if number <= span[1]}
            for column, (text, _) in carried.items():
                cells += [""] * (column - len(cells))
                cells[column - 1] = text
        for column, last_row in layout.merged.get(number, ()):
            if column <= len(cells):
                carried[column] = cells[column - 1], last_row
        yield cells


def _rows(sheet: ReadOnlyWorksheet) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size
    for number, row in enumerate(sheet.iter_rows(), 1):
        # openpyxl fills gaps with empty rows, without end if a row's number is damaged.
        if number > _LAST_ROW:
            raise ValueError("a row lies past the last that xlsx allows")
        yield [_shown_text(cell) for cell in row]


def _shown_text(cell: ReadOnlyCell) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    shown = _read_format(cell.number_format or "")
    if shown.times_100:
        return f"{value * 100:.13g}%"
    if not float(value).is_integer():
        return repr(value) + shown.unit
    digits = str(int(value))
    if len(digits) > _DIGITS_KEPT and not digits[_DIGITS_KEPT:].strip("0"):
        return f"{value:.{_DIGITS_KEPT - 1}E}{shown.unit}"  # so that it is refused as an id
    return digits.zfill(shown.digits) + shown.unit


@lru_cache(maxsize=256)
def _read_format(number_format: str) -> _Format:
    positive = number_format.partition(";")[0]
    literal = "".join("".join(groups) for groups in _LITERAL.findall(positive))
    codes = _LITERAL.sub("", positive)
    unit = unit_named(literal)
    digits = len(codes) if set(codes) == {"0"} and ";" not in number_format else 0
    return _Format("%" in codes, f" {unit}" if unit else "", digits)

"""Finds the header and the rows of text in a CSV, TSV or xlsx file."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from senolab.errors import InputError, notify
from senolab.store.files import check_readable, read_text

MAX_TABLE_MB = 2000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 16_384
MAX_CELLS = 200_000_000
_HEADER_WITHIN_ROWS = 50
_XLSX_LAST_ROW = 1_048_576
_SEPARATORS = ",;\t| "

Row = tuple[int, list[str]]
"""A row's number, as an editor or spreadsheet shows it, and its cells."""
CountKnown = Callable[[list[str]], int]
"""How many cells of a row are headers that the caller knows."""


def read_rows(path: Path, count_known: CountKnown) -> tuple[Iterator[Row], str | None]:
    """Return the rows from the header on, and the separator (None for xlsx)."""
    with check_readable(path, MAX_TABLE_MB).open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{path} is an old or protected Excel file. Save it as xlsx or CSV.")
    if start == b"PK\x03\x04":
        return _workbook_rows(path, count_known), None
    content = read_text(path, MAX_TABLE_MB).encode()
    headers = {mark: _best_header(_preview(content, mark), count_known) for mark in _SEPARATORS}
    # Spaces also part the words of a header, so they are a separator of last resort.
    marks = _SEPARATORS[:-1] if any(headers[m][0][0] for m in _SEPARATORS[:-1]) else _SEPARATORS
    separator = max(marks, key=lambda mark: headers[mark][0])
    # Counting bytes refuses a huge table long before parsing would.
    lines = max(content.count(b"\n"), content.count(b"\r"))
    check_size(path, lines - _HEADER_WITHIN_ROWS, content.count(separator.encode()))
    return islice(_text_rows(path, content, separator), headers[separator][1], None), separator


def check_size(path: Path, rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise InputError(
            f"{path} is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it."
        )


def _best_header(rows: Iterator[list[str]], count_known: CountKnown) -> tuple[tuple[int, int], int]:
    """Return the merit and place of the row that looks most like the header."""
    merits = [
        (count_known(cells[:MAX_COLUMNS]), sum(bool(cell.strip()) for cell in cells))
        for cells in islice(rows, _HEADER_WITHIN_ROWS)
    ] or [(0, 0)]
    return max(merits), merits.index(max(merits))


def _reader(content: bytes, separator: str, strict: bool) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", errors="replace", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _preview(content: bytes, separator: str) -> Iterator[list[str]]:
    try:
        yield from _reader(content[:1_000_000], separator, strict=False)
    except csv.Error:
        return


def _text_rows(path: Path, content: bytes, separator: str) -> Iterator[Row]:
    reader = _reader(content, separator, strict=False)
    number = 1
    try:
        for cells in reader:
            # An unclosed quote would silently swallow every row after it.
            if reader.line_num > number + 1 and cells[-1].count(separator) >= max(2, len(cells)):
                raise csv.Error("a quotation mark is not closed")
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, row {number}: {error}. Save it again as CSV.") from error


def _workbook_rows(path: Path, count_known: CountKnown) -> Iterator[Row]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_TABLE_MB * 1e6:
                raise InputError(f"{path} unpacks to over {MAX_TABLE_MB} MB. Save it as CSV.")
        with path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            headers = [_best_header(_sheet_rows(sheet), count_known) for sheet in sheets]
            known = [merit[0] for merit, _ in headers]
            best = known.index(max(known))
            if known.count(max(known)) > 1:
                notify(f"{path} has several such sheets; only {sheets[best].title!r} was read.")
            yield from islice(enumerate(_sheet_rows(sheets[best]), 1), headers[best][1], None)
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise InputError(f"{path} is not a readable xlsx file. Save it again.") from error


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size
    for number, row in enumerate(sheet.iter_rows(), 1):
        # openpyxl fills gaps with empty rows, without end if a row's number is damaged.
        if number > _XLSX_LAST_ROW:
            raise ValueError("a row lies past the last that xlsx allows")
        yield [_shown_text(cell) for cell in row]


def _shown_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    number_format = re.sub(r'"[^"]*"|\\.', "", cell.number_format or "")
    if "%" in number_format:
        return f"{value * 100:.13g}%"
    if not float(value).is_integer():
        return repr(value)
    return str(int(value)).zfill(len(number_format) if set(number_format) == {"0"} else 0)

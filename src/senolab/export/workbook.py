"""Cases, readings and the audit trail as the sheets of one xlsx file."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import openpyxl
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._write_only import WriteOnlyWorksheet

from senolab import __version__
from senolab.cases.findings.case_result import CaseResult
from senolab.export.cases_table import case_rows
from senolab.export.reads_table import READING_COLUMNS, reading_row
from senolab.store.files import replacing
from senolab.tables.writer import new_workbook

Row = Mapping[str, str | float | None]

_AUDIT = (
    *("case", "change", "time", "reader", "author", "kind", "description"),
    *("undone", "on_earlier_results", "detail"),
)
_IDS = ("case", "reader", "author", "signed_by", "final_reader")
_DRAWINGS = ("points", "rings", "outlines")
_NARROWEST, _WIDEST = 10, 60


def write_workbook(path: Path, results: list[CaseResult]) -> None:
    cases = case_rows(results)
    with replacing(path) as draft, new_workbook(draft) as book:
        book.properties.creator = f"senolab {__version__}"
        _add_sheet(book, "Cases", list(cases[0]), cases)
        readings = [reading_row(reading) for result in results for reading in result.readings]
        _add_sheet(book, "Readings", list(READING_COLUMNS), readings)
        _add_sheet(book, "Audit trail", list(_AUDIT), list(_audit_rows(results)))


def _yes_or_no(is_so: bool) -> str:
    return "yes" if is_so else "no"


def _audit_rows(results: list[CaseResult]) -> Iterator[Row]:
    entries = [entry for result in results for entry in result.history]
    for entry in sorted(entries, key=lambda entry: entry.change.id):
        change = entry.change
        # A drawing's points could overflow a cell.
        detail = {key: value for key, value in change.detail.items() if key not in _DRAWINGS}
        if isinstance(signed := detail.get("signed"), dict):
            signed.pop("slides", None)
        yield {
            "case": change.case,
            "change": change.id,
            "time": change.time,
            "reader": change.reader,
            "author": change.author,
            "kind": change.kind,
            "description": entry.text,
            "undone": _yes_or_no(entry.is_undone),
            "on_earlier_results": _yes_or_no(entry.is_on_earlier_results),
            "detail": json.dumps(detail, ensure_ascii=False),
        }


def _add_sheet(
    book: openpyxl.Workbook, title: str, headers: list[str], rows: Sequence[Row]
) -> None:
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "B2"
    for number, header in enumerate(headers, 1):
        longest = max(len(str(text)) for text in [header, *(row.get(header) for row in rows[:100])])
        width = min(_WIDEST, max(_NARROWEST, longest + 2))
        sheet.column_dimensions[get_column_letter(number)].width = width
    titles = [_text_cell(sheet, header) for header in headers]
    for cell in titles:
        cell.font = Font(bold=True)
    sheet.append(titles)
    for row in rows:
        sheet.append([_cell(sheet, header, row.get(header)) for header in headers])


def _cell(
    sheet: WriteOnlyWorksheet, header: str, value: str | float | None
) -> Cell | str | float | None:
    if not isinstance(value, str):
        return value
    if not value:
        return None
    # Most text needs no cell of its own, which is slow to make.
    is_plain = header not in _IDS and value[0].isalpha() and value.isprintable()
    return str(value) if is_plain else _text_cell(sheet, value)


def _text_cell(sheet: WriteOnlyWorksheet, text: str) -> Cell:
    """It never runs as a formula, and 007 stays 007 even when the cell is edited."""
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text))
    cell.data_type, cell.number_format = "s", "@"
    return cell

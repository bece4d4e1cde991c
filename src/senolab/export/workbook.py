"""Cases, readings and the audit trail as the sheets of one xlsx file."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from senolab.cases.findings.case_result import CaseResult
from senolab.cases.log.trial import Roster
from senolab.export.cases_table import Row, case_rows
from senolab.export.reads_table import READING_COLUMNS, reading_rows
from senolab.tables.writer import write_sheets

_AUDIT = (
    *("case", "change", "time", "reader", "author", "kind", "description"),
    *("undone", "on_earlier_results", "detail"),
)
_DRAWINGS = ("points", "rings", "outlines")


def write_workbook(path: Path, results: list[CaseResult], roster: Roster) -> None:
    cases = case_rows(results)
    readings = [
        row
        for result in results
        for row in reading_rows(result, [reading.reader for reading in result.readings])
    ]
    audit = [row for _, row in sorted([*_change_rows(results), *_act_rows(roster)])]
    sheets: dict[str, tuple[Sequence[str], list[Row]]] = {
        "Cases": (list(cases[0]), cases),
        "Readings": (READING_COLUMNS, readings),
        "Audit trail": (_AUDIT, audit),
    }
    write_sheets(
        path,
        {
            title: (headers, [list(map(row.get, headers)) for row in rows])
            for title, (headers, rows) in sheets.items()
        },
    )


def _yes_or_no(is_so: bool) -> str:
    return "yes" if is_so else "no"


def _act_rows(roster: Roster) -> Iterator[tuple[int, Row]]:
    for one in roster.acts:
        detail = msgspec.to_builtins(one.act)
        row: Row = {
            "change": one.id,
            "time": one.time,
            "author": one.author,
            "kind": detail.pop("kind"),
            "description": str(one.act),
            "detail": json.dumps(detail, ensure_ascii=False),
        }
        yield one.id, row


def _change_rows(results: list[CaseResult]) -> Iterator[tuple[int, Row]]:
    for entry in (entry for result in results for entry in result.history):
        change = entry.change
        # A drawing's points could overflow a cell.
        detail = {key: value for key, value in change.detail.items() if key not in _DRAWINGS}
        if isinstance(signed := detail.get("signed"), dict):
            signed.pop("slides", None)
        row: Row = {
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
        yield change.id, row

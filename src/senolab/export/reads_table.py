"""The one writer of `reads.csv`: a row for each case and reader."""

from pathlib import Path

from senolab.cases.findings.case_result import CaseResult
from senolab.cases.form import FORM
from senolab.cases.results.folder import READS
from senolab.export.cases_table import Row, case_row, write_rows
from senolab.rcb.formula import FINDINGS, HIGHEST
from senolab.store.overwriting import updating_results

READING_COLUMNS = (
    *("case", "reader", "blind", "state", *HIGHEST, "rcb_index", "rcb_class", "rcb_status"),
    *("nodes_examined", "not_evaluable", "comment", "signed_by", "signed_at", "bed_area_mm2"),
    *(f"{name}_source" for name in FINDINGS),
    *("note", "bed_basis", *FORM),
)
_UNREAD = "unread"


def reading_row(reading: CaseResult) -> Row:
    row = case_row(reading) | {"reader": reading.reader}
    row["blind"] = "yes" if reading.is_blind else "no"
    return {name: row[name] for name in READING_COLUMNS}


def write_reads(folder: Path, results: list[CaseResult], readers: list[str]) -> None:
    """A folder without named readers has no such table."""
    path, rows = folder / READS, []
    if not any(readers):
        return
    for result in results:
        begun = {reading.reader: reading for reading in result.readings}
        for reader in readers:
            if reader in begun:
                rows.append(reading_row(begun[reader]))
            else:
                known: Row = {"case": result.case, "reader": reader, "state": _UNREAD}
                rows.append(dict.fromkeys(READING_COLUMNS) | known)
    with updating_results():
        write_rows(path, rows)

"""Residual Cancer Burden for a table of cases."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from senolab.errors import InputError
from senolab.rcb.formula import HIGHEST, NOT_ONE_AREA, check_input, residual_cancer_burden
from senolab.store.files import PathLike, as_path, check_outputs
from senolab.tables.headers import header_key
from senolab.tables.quantities import read_lengths, spread_unit, stated_length_unit
from senolab.tables.reader import PATIENT, Table, TableSource, read_table
from senolab.tables.units import count_headers, length_headers, share_headers, split_unit, units_in
from senolab.tables.writer import write_table

RESULT_COLUMNS = ("rcb_index", "rcb_class", "note")
_NODES = ("nodes", "lymph nodes", "ln", "lns")
SYNONYMS = {
    "case": (
        *("case id", "case number", "case no", "patient", *PATIENT, "id"),
        *("record id", "participant id", "study id"),
    ),
    "bed_length_mm": length_headers("bed length", "tumour bed length", "tumor bed length", "d1"),
    "bed_width_mm": length_headers("bed width", "tumour bed width", "tumor bed width", "d2"),
    "cellularity_percent": (
        *share_headers("cellularity", "cancer cellularity", "overall cancer cellularity"),
        *share_headers("tumour cellularity", "tumor cellularity"),
        "percent ca",
    ),
    "in_situ_percent": share_headers("in situ", "cis", "dcis"),
    "positive_nodes": count_headers(
        *(f"{yes} {nodes}" for yes in ("positive", "pos", "involved") for nodes in _NODES),
        *(f"{nodes} {yes}" for yes in ("positive", "pos", "involved") for nodes in _NODES[:2]),
    ),
    "largest_metastasis_mm": length_headers(
        *("largest metastasis", "metastasis", "dmet", "largest met", "largest nodal metastasis"),
        *("size of largest metastasis", "size of largest met", "diameter of largest metastasis"),
    ),
}
_LENGTHS = tuple(name for name in HIGHEST if name.endswith("_mm"))
_SHARES = tuple(name for name in HIGHEST if name.endswith("_percent"))
_BEFORE_CONFIRMING = ("incomplete", "review outdated")
"""A case in these states may also be one to confirm."""


@dataclass(frozen=True)
class CaseBurden:
    """One row's result. Where it has no index and class, `note` gives the reason."""

    case: str
    rcb_index: float | None
    rcb_class: str | None
    note: str


def read_input(
    table: Table, name: str, unit: str | None
) -> tuple[list[float | None], dict[int, str]]:
    """One RCB input for every row, None where blank or wrong, and what is wrong by row."""
    problems: dict[int, str] = {}
    if name in _SHARES:
        values = table.percent(name, _unit_of(table, name, unit), blank_ok=True, problems=problems)
    elif name in _LENGTHS:
        values = read_lengths(table, name, "mm", blank_ok=True, problems=problems)
        _refuse_doubtful_millimetres(table, name, values)
        _refuse_yes_or_no(table, name)
    else:
        values = table.numbers(name, blank_ok=True, problems=problems)
    found = [None if math.isnan(value) else value for value in values.tolist()]
    for row, value in enumerate(found):
        try:
            check_input(name, value or 0)
        except InputError as error:
            found[row], problems[row] = None, f"{table.where(row)}: {error}"
    # A result must not depend on where the table lay, so notes name the row alone.
    prefix = f"{table.path}, r"
    return found, {row: "R" + text.removeprefix(prefix) for row, text in problems.items()}


def _unit_of(table: Table, name: str, unit: str | None) -> str | None:
    names = [share for share in _SHARES if table.has(share)]
    return spread_unit(unit, [(table, share) for share in names])[names.index(name)]


def _refuse_yes_or_no(table: Table, name: str) -> None:
    """In a trial's table, a column 'Metastasis' as often says whether there is one."""
    cells = set(table.text(name, blank_ok=True)) - {"", "0"}
    if header_key(table.header(name)) == "metastasis" and cells == {"1"}:
        raise InputError(
            f"{table.path}: column {table.header(name)!r} holds only 0 and 1, so it may say "
            "whether there is a metastasis, and not how large. If it is the size, add '(mm)' to "
            "its header; otherwise call it 'Has metastasis'."
        )


def _refuse_doubtful_millimetres(table: Table, name: str, values_mm: np.ndarray) -> None:
    """A length without a unit is in mm, unless the rest of the table speaks of centimetres."""
    cells = table.text(name, blank_ok=True)
    bare = [
        cell
        for cell, mm in zip(cells, values_mm, strict=True)
        if mm > 0 and not split_unit(cell)[1]
    ]
    if not bare or stated_length_unit(table, name):
        return
    others = [other for other in _LENGTHS if table.has(other) and other != name]
    unit_columns = [
        i for i in table.other_columns if re.search("units?$", header_key(table.header(i)))
    ]
    footnotes = table.cells[(table.cells != "").sum(axis=1) == 1].ravel().tolist()
    mentions = [*table.titles, *footnotes, *map(table.header, others)]
    for column in [*(table.known[other] for other in others), *unit_columns]:
        mentions += dict.fromkeys(table.text(column, blank_ok=True))
    for mention in mentions:
        if units_in(mention) & {"cm", "inch"}:
            header = table.header(name)
            raise InputError(
                f"{table.path}: column {header!r} states no unit, and the table also says "
                f"{mention.strip()[:60]!r}. Add the unit to the header, as in '{header} (cm)', or "
                "to each cell."
            )


def rcb_for_cases(
    cases: TableSource,
    out: PathLike | None = None,
    *,
    unit: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> list[CaseBurden]:
    """Each row's RCB. A row that can have none keeps the reason.

    `cases` is a file, a DataFrame or a mapping of columns. `out` gets the table again, in mm and
    percent, with the results.
    """
    table = read_table(cases, SYNONYMS, columns, called="the table of cases")
    table.require(*SYNONYMS)
    if out is not None:
        check_outputs([as_path(out, "out")], [table.path] if table.is_file else [])
    names = table.ids("case", blank_ok=True)
    inputs = {name: read_input(table, name, unit) for name in HIGHEST}
    others = [table.text(place, blank_ok=True) for place in table.other_columns]

    withheld = _withheld(table)

    results, rows = [], []
    for row, case in enumerate(names):
        values = {name: found[row] for name, (found, _) in inputs.items()}
        problems = [wrong[row] for _, wrong in inputs.values() if row in wrong]
        if not case:
            problems.append(f"Row {table.row_numbers[row]} names no case. Name or remove it.")
        if row in withheld:
            problems.append(withheld[row])
        result = _assess(case, table.row_numbers[row], values, problems)
        outcome = (f"{result.rcb_index:.3f}" if result.rcb_class else None, result.rcb_class)
        results.append(result)
        rows.append([case, *values.values(), *outcome, result.note, *(o[row] for o in others)])

    ours = {header_key(name) for name in (*SYNONYMS, *RESULT_COLUMNS)}
    kept = [f"input_{h}" if header_key(h) in ours else h for h in table.headers]
    if out is not None:
        headers = [*SYNONYMS, *RESULT_COLUMNS, *(kept[index] for index in table.other_columns)]
        write_table(out, headers, rows)
    return results


def _withheld(table: Table) -> dict[int, str]:
    """The rows of senolab's own `cases.csv` that must get no class, each with the reason."""
    names = "state", "rcb_class", "not_evaluable", "note"
    columns = (_own_column(table, name) for name in names)
    reasons = {}
    for row, (state, rcb_class, not_evaluable, note) in enumerate(zip(*columns, strict=True)):
        if state == "to confirm":
            reasons[row] = "No invasive tumour was detected. Confirm that in `senolab review`."
        elif state == "signed off" and not_evaluable:
            reasons[row] = "The case was signed off as not evaluable."
        elif state in _BEFORE_CONFIRMING and not rcb_class and "rcb_class" in table.headers:
            reasons[row] = f"Its state is '{state}'. Settle that in `senolab review`."
        elif not rcb_class and NOT_ONE_AREA in note:
            reasons[row] = f"{NOT_ONE_AREA} Settle that in `senolab review`."
    return reasons


def _own_column(table: Table, header: str) -> list[str]:
    if header not in table.headers:
        return [""] * len(table)
    return table.text(table.headers.index(header), blank_ok=True)


def _assess(
    case: str, row_number: int, values: dict[str, float | None], problems: list[str]
) -> CaseBurden:
    if problems:
        return CaseBurden(case, None, None, " ".join(problems))
    try:
        burden = residual_cancer_burden(**values)
    except InputError as error:
        return CaseBurden(case, None, None, f"Row {row_number}: {error}")
    return CaseBurden(case, burden.rcb_index, burden.rcb_class, burden.note)

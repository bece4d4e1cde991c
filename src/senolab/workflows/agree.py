"""`senolab agree`: two tables of cases, or a folder's readers and its model."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from senolab.cases.findings.case_result import CaseResult, FinalBy
from senolab.cases.outcome import Source
from senolab.cases.results.folder import INDEX, REPORT
from senolab.errors import InputError
from senolab.rcb.agreement import CaseAgreement, compare_raters, refuse_if_empty
from senolab.rcb.ratings import Rater, Rating, read_rater
from senolab.report.case_agreement import write_case_agreement
from senolab.seeds import check_seed
from senolab.store.files import PathLike, check_outputs
from senolab.tables.headers import shared_columns
from senolab.tables.reader import TableSource
from senolab.workflows.ratings import model_rating, reader_rating
from senolab.workflows.results import open_run, reviewed_cases

_UNNAMED, _FINAL, _MODEL = "Review", "The final result", "the model"


@dataclass
class _Side:
    """A reader's ratings, and the model's, which borrow from hers what it cannot measure."""

    name: str
    own: dict[str, Rating] = field(default_factory=dict)
    model: dict[str, Rating] = field(default_factory=dict)

    def add(self, reading: CaseResult, alone: CaseResult) -> None:
        self.own[reading.case] = reader_rating(reading)
        self.model[reading.case] = model_rating(alone, reading)

    @property
    def rater(self) -> Rater:
        return Rater(self.name, self.own)


@dataclass(frozen=True)
class FolderAgreement:
    """Each pair of readers, then each reader and the final result with the model.

    `unsigned` cases have no signed reading, and are left out.
    """

    comparisons: list[CaseAgreement]
    unsigned: list[str]
    notes: list[str]

    def summary(self) -> dict[str, object]:
        """What `senolab agree DIR --json` prints: the first comparison's keys, and then all."""
        summaries = [comparison.summary() for comparison in self.comparisons]
        notes = [*self.comparisons[0].notes, *self.notes]
        return summaries[0] | {"notes": notes, "unsigned": self.unsigned, "comparisons": summaries}

    def __str__(self) -> str:
        return "\n\n".join([*map(str, self.comparisons), "\n".join(self.notes)])


def agree_tables(
    first: TableSource,
    second: TableSource,
    *,
    report: PathLike | None = None,
    proposed: bool = False,
    unit: str | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
) -> CaseAgreement:
    """Compare two tables that meet by `case`, and hold `rcb_class`, `rcb_index` or the inputs.

    `report` is an HTML page to write. The unsigned cases of a results folder's table are the
    model's and no reader's, and count only with `proposed`.
    """
    check_seed(seed)
    paths = [Path(one) if isinstance(one, str | os.PathLike) else None for one in (first, second)]
    check_outputs([report], paths)
    with shared_columns(columns) as chosen:
        one, other = (
            read_rater(table, name, unit, chosen, proposed)
            for table, name in zip((first, second), _names(paths), strict=True)
        )
    result = compare_raters(one, other, seed)
    refuse_if_empty(result)
    if report:
        write_case_agreement(report, [result])
    return result


def _names(paths: list[Path | None]) -> list[str]:
    first, second = paths
    if first and second and first.name == second.name:
        return [str(first), str(second)]
    return [
        first.name if first else "the first table",
        second.name if second else "the second table",
    ]


def agree_folder(
    folder: PathLike, *, report: PathLike | None = None, seed: int = 0
) -> FolderAgreement:
    """Compare the signed readings of a results folder with each other and with the model.

    `report` is an HTML page to write.
    """
    check_seed(seed)
    run = open_run(folder)
    check_outputs([report], [run.folder / INDEX, run.folder / REPORT])
    readers: dict[str, _Side] = {}
    final, unsigned, signed, has_adjudication = _Side(_FINAL), [], [], False
    lower_bounds = 0
    for case, result in reviewed_cases(run, signed_only=False):
        if not result.signed_readings:
            unsigned.append(result.case)
            continue
        alone = case.by_model([])
        if alone.sources.get("bed_length_mm") == Source.PROPOSED and alone.proposed.size:
            lower_bounds += alone.proposed.size.is_lower_bound
        signed += [reading.is_blind for reading in result.signed_readings]
        for reading in result.signed_readings:
            side = readers.setdefault(reading.reader, _Side(reading.reader or _UNNAMED))
            side.add(reading, alone)
        if result.sign_off:
            final.add(result, alone)
            has_adjudication |= result.final_by == FinalBy.ADJUDICATION
    if not readers:
        raise InputError(
            f"{run.folder} has no signed-off case to compare with the model. Sign some off in "
            "`senolab review`, or give two tables."
        )

    sides = list(readers.values())
    pairs = [
        (one.rater, other.rater)
        for one, other in combinations(sides, 2)
        if one.own.keys() & other.own.keys()
    ]
    is_shared = bool(pairs)
    if final.own and (len(sides) > 1 or has_adjudication):
        sides.append(final)
    pairs += [(side.rater, Rater(_MODEL, side.model)) for side in sides]
    comparisons = [compare_raters(one, other, seed) for one, other in pairs]
    notes = _folder_notes(signed.count(False), len(unsigned), is_shared)
    if lower_bounds:
        notes.append(
            f"Cases in which the model's bed size is only a lower bound: {lower_bounds}. Its "
            "index may be too low there."
        )
    if report:
        write_case_agreement(report, comparisons, notes)
    return FolderAgreement(comparisons, unsigned, notes)


def _folder_notes(unblinded: int, unsigned: int, is_shared: bool) -> list[str]:
    notes = [
        "Where the model detects no invasive tumour, that counts here as none. It takes the "
        "findings that it did not propose from the reader, and those are not compared."
    ]
    if is_shared:
        notes.append("A finding that a reader kept from the manifest is not compared.")
    if unblinded:
        notes.append(
            f"Readings made with the model's result in view: {unblinded}. They agree with it, and "
            "with each other, more than unaided readings would."
        )
    else:
        notes.append("Every reading was blind to the model's result.")
    if unsigned:
        notes.append(f"Cases left out because they are not signed off: {unsigned}.")
    return notes

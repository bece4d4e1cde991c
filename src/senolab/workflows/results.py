"""A results folder's cases as they stand after review."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from senolab.cases.case_readings import CaseReadings
from senolab.cases.findings.case_result import CaseResult
from senolab.cases.log.review_log import ReviewLog
from senolab.cases.results.folder import Run, read_run
from senolab.cases.reviewed_case import ReviewedCase
from senolab.export.cases_table import case_rows, check_sign_offs
from senolab.progress import track
from senolab.store.files import PathLike, as_path


class RcbResult(CaseResult):
    """A case's result, with its RCB at hand. `rcb_status` says whether that is only proposed."""

    @property
    def rcb_class(self) -> str | None:
        return self.outcome.burden.rcb_class if self.outcome.burden else None

    @property
    def rcb_index(self) -> float | None:
        return self.outcome.burden.rcb_index if self.outcome.burden else None


@dataclass(frozen=True)
class Results:
    """Each of the folder's `cases` with its final result, and the `readings` behind them.

    A reading has its `reader`, and says whether it `is_blind`.
    """

    folder: Path
    cases: list[RcbResult]
    readings: list[RcbResult]

    def rows(self) -> list[dict[str, str | float | None]]:
        """The rows of `cases.csv`, ready for `pandas.DataFrame`."""
        return case_rows(list(self.cases))

    def __str__(self) -> str:
        return "\n".join(map(str, self.cases))


def read_results(folder: PathLike, *, signed_only: bool = False) -> Results:
    """Read the results of `run_cohort` or `run_slide`, as reviewed. Nothing is written.

    A signed case has the numbers that were signed. Any other's `rcb_status` is proposed.
    """
    run, cases, readings = open_run(folder), [], []
    columns = {case.name: case.columns for case in run.cases}
    for _, result in reviewed_cases(run, signed_only):
        cases.append(replace(RcbResult(**vars(result)), columns=columns[result.case]))
        readings += [RcbResult(**vars(reading)) for reading in result.readings]
    return Results(run.folder, cases, readings)


def open_run(folder: PathLike) -> Run:
    """Refuse a folder that has lost reviews, since its signed cases would pass for unreviewed."""
    run = read_run(as_path(folder, "the results folder"))
    check_sign_offs(run.folder)
    return run


def reviewed_cases(run: Run, signed_only: bool) -> Iterator[tuple[ReviewedCase, CaseResult]]:
    """Each final result, with the review that it comes from.

    One at a time, since a cohort's maps do not fit in memory together.
    """
    roster = ReviewLog(run.folder).roster()
    for entry in track(run.cases, "Cases"):
        case = CaseReadings(run, entry, roster)
        result = case.final()
        if result.sign_off or not signed_only:
            yield case.by(result.reader), result

"""Keeping a run's tables, index and case reports up to date with its results and reviews."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from cachetools import LRUCache

from senolab.cases.case_readings import CaseReadings
from senolab.cases.findings.case_result import CaseResult
from senolab.cases.findings.moved_numbers import keep_earlier_numbers
from senolab.cases.log.readers import ADJUDICATION, PLAIN_READER, Reader
from senolab.cases.log.review_log import REVIEWS, ReviewLog
from senolab.cases.log.trial import Roster
from senolab.cases.results.folder import CASES, INDEX, READS, RUN, Case, Run, read_run
from senolab.cases.results.stored_map import RESULT
from senolab.errors import InputError, name_some, notify
from senolab.export.cases_table import check_sign_offs, write_cases
from senolab.export.reads_table import write_reads
from senolab.progress import track
from senolab.report.case_report import write_case_report, write_index
from senolab.store.files import locked
from senolab.store.overwriting import remove, updating_results

_OPEN_CASES = 4


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class _Assessed:
    """A case's results, which hold for as long as its `stamp` does."""

    stamp: object
    final: CaseResult
    own: CaseResult
    is_for_adjudicator: bool


def _unsettled(case: _Assessed) -> CaseResult:
    final = case.final
    blank = CaseResult(final.case, final.state, final.findings, remark=final.remark)
    return replace(blank, readings=case.own.readings, is_unsettled=True)


class Publisher:
    """A run's cases as they stand on disk, where a rerun or a review may change them at any time.

    A case is read and assessed again only when its files or its review have changed. What is
    published is always the final result; `reader` is whose own cases are kept at hand beside it.
    """

    def __init__(self, folder: Path, reader: Reader = PLAIN_READER) -> None:
        self._run_stamp, self.run = _stamp(folder / RUN), read_run(folder)
        self._reader, self._log = reader, ReviewLog(folder)
        self._open: LRUCache[str, tuple[object, CaseReadings]] = LRUCache(_OPEN_CASES)
        self._assessed: dict[str, _Assessed] = {}
        self._reported: dict[str, CaseResult] = {}
        self._tabled: object = None

    def case(self, case_id: str) -> CaseReadings:
        self._follow_run()
        if (entry := self.run.by_id.get(case_id)) is None:
            raise InputError("This run has no such case. Go back to the list of cases.")
        return self._case(entry, self._roster())

    def results(self) -> list[CaseResult]:
        """Every case's final result, in the manifest's order."""
        return [case.final for case in self._refresh(write_reports=False)]

    def own_results(self) -> list[CaseResult]:
        """Every case as the reader has it. An adjudicator gets the unsettled ones, and her own."""
        cases = self._refresh(write_reports=False)
        if self._reader.name != ADJUDICATION:
            return [case.own for case in cases]
        # Until she signs, her own numbers are only the model's, and no result of the case.
        return [
            case.own if case.own.sign_off else _unsettled(case)
            for case in cases
            if case.is_for_adjudicator
        ]

    def publish(self, turn: AbstractContextManager[object] | None = None) -> list[CaseResult]:
        """Write the tables and reports. The lock `turn` is free while the tables are written."""
        folder, turn = self.run.folder, turn or nullcontext()
        check_sign_offs(folder)
        keep_earlier_numbers(folder)
        with turn:
            self._refresh(write_reports=True)  # the long part, before another program must wait
        with locked(folder / ".tables.lock"):
            with turn:
                cases, run = self._refresh(write_reports=True), self.run
            results, readers = [case.final for case in cases], self._log.roster().readers
            content = [case.stamp for case in cases], readers
            if self._tabled != (content, self._tables()):
                write_cases(folder, with_all_columns(run, results))
                write_reads(folder, results, readers)
                write_index(run, results)
                self._tabled = content, self._tables()
        return results

    def _tables(self) -> object:
        return [_stamp(self.run.folder / name) for name in (CASES, READS, INDEX)]

    def _follow_run(self) -> None:
        if (stamp := _stamp(self.run.folder / RUN)) != self._run_stamp:
            self._run_stamp, self.run = stamp, read_run(self.run.folder)

    def _roster(self) -> Roster:
        roster = self._log.roster()
        if roster.reader(self._reader.name) != self._reader:  # she would no longer be blind
            raise InputError(f"{self._log.path} was moved or replaced. Put it back.")
        return roster

    def _files(self, entry: Case) -> object:
        maps = [_stamp(self.run.folder / slide.folder / RESULT) for slide in entry.slides]
        return entry, self.run.carried, maps

    def _case(self, entry: Case, roster: Roster) -> CaseReadings:
        files = self._files(entry)
        stamp, case = self._open.get(entry.name, (None, None))
        if case and stamp == files:
            case.catch_up(roster)
        else:
            case = CaseReadings(self.run, entry, roster)
        self._open[entry.name] = files, case
        return case

    def _refresh(self, write_reports: bool) -> list[_Assessed]:
        self._follow_run()
        reviews, roster, found = self._log.stamps(), self._roster(), []
        for entry in track(self.run.cases, "Cases"):
            review = reviews.get(entry.name)
            now = self._files(entry), review, review and roster
            assessed = self._assessed.get(entry.name)
            if assessed is None or assessed.stamp != now:
                case = self._case(entry, roster)
                own, course = case.shown_to(self._reader.name), case.course()
                assessed = _Assessed(now, case.final(), own, course.is_for_adjudicator)
                self._assessed[entry.name] = assessed
            final = assessed.final
            if write_reports and self._reported.get(entry.name) is not final:
                write_case_report(self._case(entry, roster).by(final.reader), final)
                self._reported[entry.name] = final
            found.append(assessed)
        return found


def with_all_columns(run: Run, results: list[CaseResult]) -> list[CaseResult]:
    """Add the columns that are not carried, for the folder's own `cases.csv` only."""
    columns = {case.name: case.columns for case in run.cases}
    return [replace(result, columns=columns[result.case]) for result in results]


def publish_anew(run: Run) -> list[CaseResult]:
    """Publish a run that has just been saved, and clear the reports of cases that left it."""
    results = Publisher(run.folder).publish()
    current = {run.folder / case.report for case in run.cases}
    for stale in set(run.folder.glob(f"cases/*{'[0-9a-f]' * 8}.html")) - current:
        with updating_results():
            remove(stale)
    if gone := set(ReviewLog(run.folder).stamps()) - {case.name for case in run.cases}:
        notify(
            f"The reviewed cases {name_some(sorted(gone))} are not in this run. Their reviews are "
            f"kept in {REVIEWS}, and return with them."
        )
    return with_all_columns(run, results)

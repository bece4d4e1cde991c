"""Bringing a run's `cases.csv`, index and case reports up to date with its results and reviews."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from senolab.cases.assessment import CaseResult
from senolab.cases.case_file import CaseFile
from senolab.cases.case_table import write_cases
from senolab.cases.review_log import REVIEWS, ReviewLog
from senolab.cases.run import MODEL, Run
from senolab.cellularity.slide_map import as_model
from senolab.errors import InputError, name_some, notify
from senolab.progress import track
from senolab.report.case_report import write_case_report, write_index
from senolab.store.files import PathLike

if TYPE_CHECKING:
    from senolab.cellularity.model import Model

_FIELDS_A_STEP = 500


class BedScorer:
    """Scores the fields that redrawn beds take in. The model is loaded only if there are any."""

    def __init__(
        self, run: Run, weights: PathLike | None, device: str, slides: Path | None = None
    ) -> None:
        self._run, self._weights, self._device, self._slides = run, weights, device, slides

    @cached_property
    def _model(self) -> "Model":
        return as_model(self._run.folder / MODEL, self._weights, self._device)

    def score_some(self, case: CaseFile, most: int) -> bool:
        """Return whether there was anything left to score."""
        for place, corrected in case.corrected().items():
            if len(corrected.unscored):
                with case.open_slide(place, self._slides) as slide:
                    case.slides[place].score_more(case.standing, slide, self._model, most)
                return True
        return False


def publish_tables(run: Run, results: list[CaseResult]) -> None:
    write_cases(run.folder, results)
    write_index(run, results)


def publish(run: Run, scorer: BedScorer | None = None) -> list[CaseResult]:
    results = []
    for entry in track(run.cases, "Cases"):
        case = CaseFile(run, entry)
        try:
            while scorer and scorer.score_some(case, _FIELDS_A_STEP):
                pass
        except InputError as error:
            notify(f"Case {entry.name}: {error}")
        results.append(case.result())
        write_case_report(case, results[-1])
    publish_tables(run, results)

    current = {run.folder / case.report for case in run.cases}
    for stale in set(run.folder.glob("cases/*_????????.html")) - current:
        stale.unlink()
    if gone := ReviewLog(run.folder).cases() - {case.name for case in run.cases}:
        notify(
            f"The reviewed cases {name_some(sorted(gone))} are not in this run. Their reviews are "
            f"kept in {REVIEWS}, and return with them."
        )
    return results

"""`senolab cohort`: from a manifest to each case's cellularity and RCB."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from senolab.cases.case_result import CaseResult, State
from senolab.cases.results_folder import CASES, INDEX
from senolab.errors import name_some
from senolab.export.cases_table import case_rows, check_cases_file
from senolab.models.model import Model
from senolab.runs.pipeline import model_for, score_run
from senolab.store.files import PathLike
from senolab.store.tables import TableSource
from senolab.workflows.cohort_gaps import warn_of_gaps
from senolab.workflows.cohort_input import CohortInput


@dataclass(frozen=True)
class CohortResult:
    """Each case as in `cases.csv`, and how many slides were scored now or were already done."""

    folder: Path
    cases: list[CaseResult]
    slides_scored: int
    slides_reused: int

    @property
    def incomplete(self) -> list[CaseResult]:
        return [case for case in self.cases if case.state == State.INCOMPLETE]

    def summary(self) -> dict[str, object]:
        """What `senolab cohort --json` prints."""
        return {
            "cases": case_rows(self.cases),
            "incomplete": len(self.incomplete),
            "slides_scored": self.slides_scored,
            "slides_reused": self.slides_reused,
        }

    def __str__(self) -> str:
        counts = Counter(case.state for case in self.cases)
        lines = list(map(str, self.cases)) if len(self.cases) <= 20 else []
        lines += [f"Case {case.case}: {' '.join(case.problems)}" for case in self.incomplete]
        lines += [f"Case {c.case}: {c.bed_size_note}" for c in self.cases if c.bed_size_note]
        if with_deposits := [case.case for case in self.cases if case.proposed.deposits]:
            lines.append(f"Deposits were found in the node slides of {name_some(with_deposits)}.")
        lines += [
            f"Cases: {', '.join(f'{counts[state]} {state}' for state in State if counts[state])}. "
            f"Slides: {self.slides_scored} scored, {self.slides_reused} already done.",
            *sorted({case.caveat for case in self.cases if case.caveat}),
            f"Wrote {self.folder / CASES} and {self.folder / INDEX}",
        ]
        return "\n".join(lines)


def run_cohort(
    manifest: TableSource,
    out: PathLike,
    model: Model | PathLike | None = None,
    *,
    add: bool = False,
    pattern: str | None = None,
    findings: TableSource | None = None,
    unoutlined: str | None = None,
    scheduler: str | None = None,
    bed_class: str | Sequence[str] = (),
    bed_frame: str | None = None,
    features: bool = False,
    unit: str | None = None,
    columns: Mapping[str, str] | None = None,
    weights: PathLike | None = None,
    device: str = "cpu",
) -> CohortResult:
    """Score every slide of a manifest or a folder, here or on the Dask cluster at `scheduler`.

    `pattern` and `findings` are for a folder, as in `make_manifest`. A bed slide without an outline
    gets a proposed bed, unless `unoutlined` is "tissue". A slide that fails leaves its case
    incomplete, and stops nothing else. Run again into the same folder, this keeps its model and all
    reviews, and scores only what is missing or outdated. `add` keeps the folder's other cases too.
    """
    given = CohortInput(
        manifest, bed_class, bed_frame, unit, columns, pattern, findings, unoutlined
    )
    run, loaded = given.as_run(out, add), model_for(out, model, weights, device)
    check_cases_file(run.folder)
    warn_of_gaps(run.cases, run.folder)
    done = score_run(run, loaded, features, scheduler)
    return CohortResult(run.folder, done.cases, done.slides_scored, done.slides_reused)

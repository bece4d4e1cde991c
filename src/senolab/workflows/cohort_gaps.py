"""Notices on what a cohort lacks: outlines and findings."""

from pathlib import Path

from senolab.cases.findings.standing import entered_in
from senolab.cases.log.changes import in_force
from senolab.cases.log.review_log import ReviewLog
from senolab.cases.results.folder import Case
from senolab.errors import InputError, name_some, notify
from senolab.maps.slide_map import Role
from senolab.rcb.formula import FINDINGS, residual_cancer_burden


def warn_of_gaps(cases: list[Case], out: Path | None = None) -> None:
    """Say what is allowed, but is seldom meant. Findings may have been typed in `out`."""
    if bare := [entry.name for case in cases for entry in case.slides if entry.is_whole_tissue]:
        notify(
            f"No outline for {name_some(bare)}: the tissue is scored, which is not a tumour bed."
        )
    if out and any(ReviewLog(out).roster().readers):
        return  # each named reader gives her own findings
    lacking: dict[str, list[str]] = {}
    for case in cases:
        stand_ins: dict[str, float] = {}  # for what the slides will propose
        if any(entry.is_bed_proposed for entry in case.slides):
            stand_ins |= {"bed_length_mm": 1, "bed_width_mm": 1, "in_situ_percent": 0}
        if any(entry.role == Role.NODE for entry in case.slides):
            stand_ins |= {"largest_metastasis_mm": 1}
        standing = in_force(ReviewLog(out).changes(case.name)) if out else []
        if standing and standing[-1].kind == "sign-off":
            continue
        typed = entered_in(standing).findings
        stand_ins |= case.findings | {n: v for n in FINDINGS if (v := typed.get(n)) is not None}
        try:
            residual_cancer_burden(cellularity_percent=50, **stand_ins)
        except InputError as error:
            if not case.problems:
                lacking.setdefault(str(error), []).append(case.name)
    for reason, names in lacking.items():
        notify(f"Case {name_some(names)}: {reason} Findings can also be entered in review.")

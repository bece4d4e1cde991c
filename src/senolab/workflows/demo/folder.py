"""The demo's folder of slides: two generated cases with no outlines, to their proposed RCB."""

from pathlib import Path

import numpy as np

from senolab.phantoms.slides import write_phantom_slide
from senolab.tables.writer import write_table
from senolab.workflows.cohort import run_cohort

_BED = np.pad([[0, 45, 65, 25, 0], [45, 85, 0, 65, 45], [0, 65, 45, 10, 0]], 1)
_SLIDES = {
    "P1_A": _BED,
    "P1_LN": np.pad([[85, 85]], 1),
    "P2_A": np.pad([[25, 10, 25], [10, 0, 25]], 1),
    "P2_LN": np.zeros((3, 3)),
}
_FINDINGS: dict[str, list[object]] = {"P1": [0, 1, "A"], "P2": [0, 0, "B"]}


def run_folder_demo(out: Path, model: Path, seed: int) -> str:
    """Write generated slides into `out / "scans"`, and score them into `out / "results"`."""
    for name, percent in _SLIDES.items():
        with_glass = np.pad(percent.astype(float), 1, constant_values=np.nan)
        write_phantom_slide(out / "scans" / f"{name}.tif", with_glass, seed=seed)
    rows = ([case, *values] for case, values in _FINDINGS.items())
    write_table(out / "findings.csv", ["case", "in_situ_percent", "positive_nodes", "arm"], rows)
    cohort = run_cohort(out / "scans", out / "results", model, findings=out / "findings.csv")
    lines = [f"A folder of {len(_SLIDES)} generated slides, without outlines:"]
    for result in cohort.cases:
        outcome = result.outcome.described("proposed ")
        lines.append(f"  {result.case}: a bed of {result.proposed.size}, {outcome}")
    folder = str(cohort.folder)
    lines += [
        "Confirm these cases with:",
        f'  senolab review "{folder}"' if " " in folder else f"  senolab review {folder}",
    ]
    return "\n".join(lines)

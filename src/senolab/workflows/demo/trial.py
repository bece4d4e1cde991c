"""The slides of the manual's trial: four generated cases in DICOM, left for it to score."""

import tempfile
from pathlib import Path

import numpy as np

from senolab.phantoms.dicom_slide import write_dicom_slide
from senolab.phantoms.slides import write_phantom_slide
from senolab.tables.writer import write_table

# Each case's fields, and its positive nodes, largest metastasis and arm.
_CASES = {
    "T1": ([[45, 85, 65], [65, 45, 85]], [3, 8, "A"]),
    "T2": ([[25, 10, 25], [10, 0, 25]], [0, 0, "B"]),
    "T3": ([[0, 0, 0], [0, 0, 0]], [0, 0, "A"]),
    "T4": ([[45, 25, 65], [25, 45, 0]], [1, 2, "B"]),
}


def write_trial(out: Path, seed: int) -> None:
    """Write the slides into `out / "scans"`, and their cases' nodes into `findings.csv`."""
    with tempfile.TemporaryDirectory() as drafts:
        for case, (percent, _) in _CASES.items():
            fields = np.pad(np.array(percent, float), 1, constant_values=np.nan)
            slide = write_phantom_slide(Path(drafts, "slide.tif"), fields, seed=seed)
            write_dicom_slide(out / "scans" / f"{case}_A.dcm", slide.path, case)
    rows = ([case, *findings] for case, (_, findings) in _CASES.items())
    write_table(
        out / "findings.csv", ["case", "positive_nodes", "largest_metastasis_mm", "arm"], rows
    )

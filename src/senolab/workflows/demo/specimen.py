"""The demo's specimen: one generated slice, cut into six blocks that the manifest places again."""

from pathlib import Path

import numpy as np
import shapely
from shapely.affinity import scale

from senolab.maps.placement import UM_IN_MM, Placement
from senolab.models.scores import FIELD_UM
from senolab.phantoms.slides import write_phantom_slide
from senolab.slides.geometry.shapes import areal
from senolab.tables.writer import write_table
from senolab.workflows.cohort import run_cohort

_MPP, _SIDE = 0.5, 4
"""A block has so many fields a side, and its slide a field of glass around it."""
_PERCENT = np.zeros((2 * _SIDE, 3 * _SIDE))
_PERCENT[2:5, 1:4] = [[0, 45, 65], [45, 85, 45], [0, 65, 0]]
_PERCENT[3:6, 9:11] = [[45, 0], [65, 45], [45, 25]]
_FINDINGS = {"in_situ_percent": 0, "positive_nodes": 0}
_HEADERS = ["case", "slide", "slice", "block", "x_mm", "y_mm", "rotation_deg", "flipped"]


def run_specimen_demo(out: Path, model: Path, seed: int) -> str:
    """Write the slides with their manifest, and score them into `out / "results"`."""
    block_um = _SIDE * FIELD_UM
    tissue = scale(shapely.Point(1.5 * block_um, block_um).buffer(block_um), 1.5, 1)
    rows = []
    for number, block in enumerate("ABCDEF"):
        (row, column), is_turned, is_flipped = divmod(number, 3), number % 2, number > 3
        cell = shapely.box(*block_um * np.array([column, row, column + 1, row + 1]))
        left, top, right, bottom = np.divide(cell.buffer(FIELD_UM).bounds, UM_IN_MM).round(6)
        corner = right if is_turned != is_flipped else left, bottom if is_turned else top
        placement = Placement(*corner, 180 * is_turned, is_flipped)
        percent = _PERCENT[row * _SIDE :, column * _SIDE :][:_SIDE, :_SIDE]
        percent = np.rot90(percent, 2 * is_turned)[:, :: -1 if is_flipped else 1]
        write_phantom_slide(
            out / f"S1_{block}.tif",
            np.pad(percent, 1, constant_values=np.nan),
            seed=seed,
            tissue=placement.to_slide(areal(cell & tissue), _MPP),
        )
        place = *corner, placement.rotation_deg, "yes" if is_flipped else "no"
        rows.append(["S1", f"S1_{block}.tif", 1, block, *place, *_FINDINGS.values()])
    write_table(out / "manifest.csv", [*_HEADERS, *_FINDINGS], rows)
    (result,) = run_cohort(out / "manifest.csv", out / "results", model).cases
    return (
        f"A generated slice in {len(rows)} blocks, placed by {out / 'manifest.csv'}:\n"
        f"  {result.case}: a bed of {result.proposed.size}, {result.outcome.described('proposed ')}"
    )

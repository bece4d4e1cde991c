"""The demo's slides: three generated cases, from their outlines to their RCB."""

from pathlib import Path

import numpy as np
import shapely

from senolab.phantoms.slides import write_phantom_slide
from senolab.rcb.formula import FINDINGS
from senolab.slides.geometry.shapes import Area
from senolab.store.files import write_json
from senolab.tables.writer import write_table
from senolab.workflows.cohort import run_cohort

_COLUMNS, _ROWS, _FIELD_PX = 16, 11, 512
_LEVELS = np.array([0, 10, 25, 45, 65, 85])
# Each slide's case, name, and the peak and width in fields of its tumour; each case's findings.
_SLIDES = [
    ("case-1", "case-1a", 95, 3.0),
    ("case-1", "case-1b", 50, 2.0),
    ("case-2", "case-2", 35, 1.2),
    ("case-3", "case-3", 0, 1.0),
]
_FINDINGS = {"case-1": [22, 15, 5, 2, 6], "case-2": [12, 9, 0, 0, 0], "case-3": [18, 10, 0, 0, 0]}


def _blob(rng: np.random.Generator, size: float) -> Area:
    """A wavy oval about the slide's centre, `size` of the slide across."""
    turn = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    radius = 1 + sum(0.1 / wave * np.sin(wave * turn + rng.uniform(0, 7)) for wave in (2, 3, 5, 9))
    unit = 1 + size * (radius * np.array([np.cos(turn), np.sin(turn)])).T
    return shapely.Polygon((unit * (_COLUMNS, _ROWS) * _FIELD_PX / 2).round())


def _tumour(rng: np.random.Generator, peak_percent: float, width_fields: float) -> np.ndarray:
    row, column = np.indices((_ROWS, _COLUMNS)) + 0.5
    x, y = rng.normal((_COLUMNS / 2, _ROWS / 2), 0.7)
    smooth = peak_percent * np.exp(-((column - x) ** 2 / 1.5 + (row - y) ** 2) / width_fields**2)
    patchy = smooth * rng.uniform(0.6, 1.3, smooth.shape)
    return _LEVELS[np.abs(patchy[..., None] - _LEVELS).argmin(axis=2)]


def run_slides_demo(out: Path, model: Path, seed: int) -> str:
    """Write generated slides with their manifest, and score them into `out / "results"`."""
    rng, rows, truths = np.random.default_rng(seed), [], {case: [0.0, 0.0] for case in _FINDINGS}
    for case, name, peak, width in _SLIDES:
        tissue, bed = _blob(rng, 0.88), _blob(rng, 0.6)
        slide = write_phantom_slide(
            out / f"{name}.tif", _tumour(rng, peak, width), seed=seed, tissue=tissue
        )
        properties = {"objectType": "annotation", "classification": {"name": "Tumour bed"}}
        outline = {"type": "Feature", "geometry": bed.__geo_interface__, "properties": properties}
        write_json(out / f"{name}.geojson", outline, indent=None)
        rows.append([case, f"{name}.tif", f"{name}.geojson", *_FINDINGS[case]])
        truths[case][0] += slide.cellularity_percent(bed) * bed.area
        truths[case][1] += bed.area
    write_table(out / "manifest.csv", ["case", "slide", "bed", *FINDINGS], rows)

    cohort = run_cohort(out / "manifest.csv", out / "results", model)
    lines = [f"{len(_SLIDES)} generated slides of {len(_FINDINGS)} cases, with outlines:"]
    for result in cohort.cases:
        total, area = truths[result.case]
        lines.append(f"  {result.case}: {result.outcome}; drawn with {total / area:.1f}%")
    lines.append(f"Heat maps and reports: {cohort.folder / 'index.html'}")
    return "\n".join(lines)

import numpy as np
import pytest
import shapely

from senolab.cases.results.folder import Case, Run, SlideEntry
from senolab.cases.results.stored_map import write_slide_map
from senolab.cases.reviewed_case import ReviewedCase
from senolab.features.stains import REFERENCE
from senolab.maps.fields import unscored_fields
from senolab.maps.slide_map import ModelFacts, SlideFacts, SlideMap
from senolab.models.uncertainty import Uncertainty
from senolab.slides.geometry.tiling import tile

FINDINGS = {"bed_length_mm": 30, "bed_width_mm": 30, "in_situ_percent": 0, "positive_nodes": 0}
MODEL = ModelFacts("fast", "model", 0.5, "", Uncertainty(0.2, 0.1, 2, focus_margin=0.08))


@pytest.fixture
def scored():
    """Make a slide's result from a grid of percents, with fields of 100 px and no model."""

    def make(percent, bed=None, name="a", flags=b""):
        grid = np.array(percent, float)
        size_px = (100 * grid.shape[1], 100 * grid.shape[0])
        bed = bed or shapely.box(0, 0, *size_px)
        fields = unscored_fields(tile(bed, 100))
        at = fields["row"], fields["column"]
        fields["percent"] = fields["raw_percent"] = grid[at]
        fields["low_percent"], fields["high_percent"] = MODEL.uncertainty.patch(grid[at])
        fields["flags"] = np.broadcast_to(flags, grid.shape)[at]
        facts = SlideFacts(f"{name}.svs", name, "aperio", 0.5, size_px, (0, 0))
        return SlideMap(facts, MODEL, bed, "bed.geojson", 100, REFERENCE, fields)

    return make


@pytest.fixture
def case_of(tmp_path):
    """Write these results as one case, over any earlier ones, and open it."""

    def make(*slides, name="case", **findings):
        entries = [SlideEntry(f"slides/{n}", s.slide.name) for n, s in enumerate(slides)]
        for entry, slide in zip(entries, slides, strict=True):
            write_slide_map(tmp_path / entry.folder, slide, "")
        run = Run(tmp_path, [Case(name, entries, FINDINGS | findings)])
        run.save()
        return ReviewedCase(run, run.cases[0])

    return make

"""Reading reviews of format 2 as strokes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from senolab.cases.corrections.corrected_slide import CorrectedSlide
from senolab.cases.log.changes import CallFocus, Change, OnSlide, Outline
from senolab.maps.painting import BED_EDITS, NOWHERE, Stroke
from senolab.maps.slide_map import BedOrigin, SlideMap
from senolab.slides.geometry.shapes import Area, areal


def strokes_of(
    changes: list[Change], model: SlideMap, painted: Callable[[list[Stroke]], CorrectedSlide]
) -> list[Stroke]:
    """Format 2 applied calls before regions. A region was invasive, and widened no proposed bed."""
    field_px, glass = model.field_px, model.slide.area
    calls: list[Stroke] = []
    others: list[Stroke] = []
    for change in changes:
        action = change.action
        assert isinstance(action, OnSlide)
        at = action.at if isinstance(action, CallFocus) else (0, 0)
        outline = Outline(action.slide, areal(action.area(field_px) & glass).wkt, at)
        (calls if isinstance(action, CallFocus) else others).append(
            action.stroke(outline, change.id)
        )
    edits = [stroke for stroke in others if stroke.kind in BED_EDITS]

    if not any(stroke.percent for stroke in others) or painted(edits).origin != BedOrigin.PROPOSED:
        return calls + others

    def clipped(later_bed: Area) -> Iterator[Stroke]:
        for stroke in others:
            if stroke.percent:
                then = painted([*edits, *(call for call in calls if call.change < stroke.change)])
                stroke = replace(stroke, area=areal(stroke.area & (then.bed | later_bed)))
            yield stroke

    # A region held its place in the bed of its time, and counted wherever calls then took the bed.
    return [*calls, *clipped(painted([*calls, *clipped(NOWHERE)]).bed)]

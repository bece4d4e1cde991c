"""What a pathologist's own regions add to a slide's foci, and what they take from them."""

import shapely

from senolab.cases.changes import Change, OnSlide, gives_tumour
from senolab.cases.corrected_slide import CorrectedSlide
from senolab.cases.survey import Survey
from senolab.maps.foci import MARGIN_UM, Focus, Place, marked_foci
from senolab.slides.shapes import Area, areal

_NOTHING = shapely.Polygon()
_CLEARED_SHARE = 0.8


def tumour_to_keep(survey: Survey, calls: list[Change], regions: list[Change]) -> Area:
    """All the tumour that she has set, if the calls alone would leave any outside the bed."""
    first = next(filter(gives_tumour, regions), None)
    if not (survey.map.tissue and first and calls and first.id < calls[-1].id):
        return _NOTHING
    marked: Area = _NOTHING
    for change in regions:
        assert isinstance(change.action, OnSlide)
        area = change.action.area(survey.map.field_px)
        if gives_tumour(change):
            earlier = [call for call in calls if call.id < change.id]
            bed_then = survey.bed_after(earlier, _if_left_out(survey, earlier, marked))
            marked = areal(marked | areal(area & bed_then))
        else:
            marked = areal(marked - area)
    return _if_left_out(survey, calls, marked)


def _if_left_out(survey: Survey, calls: list[Change], marked: Area) -> Area:
    return marked if (marked - survey.bed_after(calls, _NOTHING)).area >= 1 else _NOTHING


def deposits_of(survey: Survey, node: CorrectedSlide) -> tuple[Place, ...]:
    """Those of the model's that she has not cleared, and those that she has drawn."""
    facts = survey.map.slide
    areas = [region.area for region in node.regions if not region.percent]
    if node.is_bed_edited:
        areas.append(facts.area - node.bed)
    cleared, margin_px = shapely.union_all(areas), MARGIN_UM / facts.mpp
    foci = [
        focus
        for focus in survey.called(list(node.calls))
        if focus.is_convincing and not _is_cleared(focus, cleared, margin_px)
    ]
    drawn = shapely.union_all([region.area for region in node.regions if region.percent])
    apart = [focus for focus in foci if not drawn.intersects(focus.hull)]
    met = [focus.hull for focus in foci if focus.has_extent and drawn.intersects(focus.hull)]
    # A drawing is cut to the tissue, and its crumbs are no deposits of their own.
    joined = shapely.union_all([drawn, *met])
    groups = shapely.get_parts(joined.buffer(margin_px))
    hers = [one for group in groups for one in marked_foci((group & joined).convex_hull, facts.mpp)]
    return tuple(Place.of(focus, facts.mpp) for focus in hers + apart)


def _is_cleared(focus: Focus, cleared: Area, margin_px: float) -> bool:
    """The model draws a deposit wider than a hand does, so a thin rim of it may be left."""
    if not cleared.intersects(focus.hull):
        return False
    tumour = focus.outline.buffer(-0.9 * margin_px)
    is_mostly = (tumour & cleared).area >= _CLEARED_SHARE * tumour.area
    return bool(is_mostly and cleared.buffer(margin_px).covers(tumour))

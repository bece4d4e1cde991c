"""A slide's foci in one role, and the bed or the deposits that follow from the calls on them."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import shapely
from cachetools import LRUCache

from senolab.cases.changes import CallFocus, Change, OnSlide, gives_tumour
from senolab.cases.corrected_slide import CorrectedSlide, fields_within
from senolab.maps.fields import unscored_fields
from senolab.maps.foci import Focus, Place, find_foci, places_of
from senolab.maps.mapping import surveyed
from senolab.maps.proposal import propose_bed
from senolab.maps.slide_map import Role, SlideMap
from senolab.slides.shapes import Area, areal
from senolab.slides.tiling import square, tile

_DOUBTFUL_SHOWN, _FEWEST_SHOWN = 8, 3
_BEDS_KEPT = 200
_MARGIN_UM = 100
"""Half the gap that parts two foci."""


class Survey:
    """`map` is the model's own in this role. It is the stored one where the role is the run's."""

    def __init__(self, stored: SlideMap, role: Role) -> None:
        whole = stored.scored
        self._pieces = whole.pieces or tuple(shapely.get_parts(whole.bed))
        self.map = stored
        if role == Role.OTHER:
            self.map = replace(stored, role=role, places=())
        elif role != stored.role:
            bare = replace(whole, role=role, proposal=None, places=())
            self.map = surveyed(bare, self._pieces, role)
            if role == Role.BED and not stored.outline:
                self.map = self.map.in_proposed_bed
        self._latest = self.map
        self._beds: LRUCache[tuple[object, ...], Area] = LRUCache(_BEDS_KEPT)

    @cached_property
    def foci(self) -> list[Focus]:
        """The most convincing first. Where there are hardly any, the densest fields stand in."""
        whole, role = self.map.scored, self.map.role
        if role == Role.OTHER:
            return []
        fields, side, mpp = whole.fields, whole.field_px, whole.slide.mpp
        foci = find_foci(
            fields, side, mpp, whole.model.uncertainty, role == Role.NODE, whole.pieces
        )
        places = places_of(foci, fields, side, mpp, _FEWEST_SHOWN) if not foci else []
        for place in places:
            column, row = place.x_px // side, place.y_px // side
            record = fields[(fields["column"] == column) & (fields["row"] == row)][0]
            if area_mm2 := float(record["raw_percent"]) / 100 * whole.field_mm2:
                centre = place.x_px, place.y_px
                foci.append(Focus(square(column, row, side), centre, area_mm2, area_mm2, 0, 0))
        return foci

    @property
    def shown(self) -> list[Focus]:
        return self.foci[: sum(focus.is_convincing for focus in self.foci) + _DOUBTFUL_SHOWN]

    def area_of(self, focus: Focus) -> Area:
        """What a call on a focus covers: itself with a margin, less what belongs to others."""
        area = focus.hull.buffer(_MARGIN_UM / self.map.slide.mpp, quad_segs=2)
        others = [
            one.outline for one in self.foci if one is not focus and area.intersects(one.hull)
        ]
        return areal(area - shapely.union_all(others)) if others else area

    def after(self, calls: list[Change], stranded: Area) -> SlideMap:
        """The map with its proposal and places as the calls leave them. Scores stay the model's."""
        shown = self.map
        if not calls or shown.role == Role.OTHER or (shown.role == Role.BED and shown.outline):
            return shown
        foci, mpp = self._called(calls), shown.slide.mpp
        if shown.role == Role.NODE:
            return replace(shown, places=_places(foci, mpp))
        hers = [Focus.marked(part, mpp) for part in _parts(stranded)]
        proposal = propose_bed(foci + hers, self._pieces, mpp)
        bed = proposal.bed if proposal else shapely.Polygon()
        places = _places([focus for focus in foci if not bed.intersects(focus.hull)], mpp)
        if not shown.tissue:
            return replace(shown, proposal=proposal, places=places)
        if not bed.equals_exact(self._latest.bed, 0):
            self._latest = replace(shown, bed=bed, fields=_recut(self._latest, bed))
        return replace(self._latest, proposal=proposal, places=places)

    def stranded(self, calls: list[Change], regions: list[Change]) -> Area:
        """The tumour that she has set, and that later calls would leave outside a proposed bed."""
        lost: Area = shapely.Polygon()
        if not (self.map.tissue and calls and any(map(gives_tumour, regions))):
            return lost
        bed = self._bed_after(calls)
        for change in regions:
            assert isinstance(change.action, OnSlide)
            if not bed.covers(area := change.action.area(self.map.field_px)):
                bed_then = self._bed_after([call for call in calls if call.id < change.id])
                left_out = areal(area & bed_then) - bed
                lost = areal(lost | left_out if gives_tumour(change) else lost - area)
        return lost

    def deposits(self, node: CorrectedSlide) -> tuple[Place, ...]:
        """Those of the model's that she has not cleared, and those that she has drawn."""
        mpp = self.map.slide.mpp
        areas = [region.area for region in node.regions if not region.percent]
        if node.is_bed_edited:
            areas.append(self.map.slide.area - node.bed)
        cleared = shapely.union_all(areas)
        # The model draws a deposit wider than a hand does. A fold across one leaves it standing.
        with_rim = cleared.buffer(2 * _MARGIN_UM / mpp)
        foci = [
            focus
            for focus in self._called(list(node.calls))
            if focus.is_convincing
            and not (
                shapely.contains_xy(cleared, *focus.centre_px) and with_rim.covers(focus.outline)
            )
        ]
        drawn = shapely.union_all([region.area for region in node.regions if region.percent])
        apart = [focus for focus in foci if not drawn.intersects(focus.hull)]
        met = [focus.hull for focus in foci if drawn.intersects(focus.hull)]
        joined = shapely.union_all([drawn, *met])
        return _places([Focus.marked(part, mpp) for part in _parts(joined)] + apart, mpp)

    def _bed_after(self, calls: list[Change]) -> Area:
        """By the calls alone."""
        key = tuple((call.at, call.call) for call in _actions(calls))
        if key not in self._beds:
            proposal = propose_bed(self._called(calls), self._pieces, self.map.slide.mpp)
            self._beds[key] = proposal.bed if proposal else shapely.Polygon()
        return self._beds[key]

    def _called(self, calls: list[Change]) -> list[Focus]:
        """A call also holds for the foci that a later run finds within its outline."""
        latest: dict[int, str] = {}
        centres = shapely.points([focus.centre_px for focus in self.foci]) if self.foci else []
        numbers = {focus.centre_px: number for number, focus in enumerate(self.foci)}
        for call in _actions(calls):
            if call.at in numbers:
                latest[numbers[call.at]] = call.call
            else:
                within = shapely.contains(call.area(self.map.field_px), centres)
                latest |= dict.fromkeys(within.nonzero()[0].tolist(), call.call)
        return [
            _confirmed(focus, latest[number]) if number in latest else focus
            for number, focus in enumerate(self.foci)
            if latest.get(number) != "benign"
        ]


def _actions(calls: list[Change]) -> list[CallFocus]:
    return [change.action for change in calls if isinstance(change.action, CallFocus)]


def _parts(area: Area) -> list[Area]:
    """Without the slivers that cutting leaves."""
    return [part for part in shapely.get_parts(area) if part.area >= 1]


def _recut(earlier: SlideMap, bed: Area) -> np.ndarray:
    """The fields of another proposed bed. Those that the change does not touch are kept."""
    tiling, changed = tile(bed, earlier.field_px), bed ^ earlier.bed
    shapely.prepare(changed)
    moved = {
        index: piece
        for index, piece in tiling.pieces.items()
        if changed.intersects(square(tiling.column[index], tiling.row[index], tiling.field_px))
    }
    wanted = unscored_fields(replace(tiling, pieces=moved), earlier.fields.dtype)
    cut = earlier.fields[["column", "row", "part"]][earlier.fields["part"] != 0]
    parts = {(column, row): part for column, row, part in cut.tolist()}
    for index in tiling.pieces.keys() - moved.keys():
        wanted["part"][index] = parts.get((tiling.column[index], tiling.row[index]), 0)
    return fields_within(wanted, tiling, earlier, [], rest_is_empty=True)


def _confirmed(focus: Focus, call: str) -> Focus:
    invasive_mm2 = {"invasive": focus.area_mm2, "in_situ": 0}.get(call, focus.invasive_mm2)
    return replace(focus, invasive_mm2=invasive_mm2, is_confirmed=True)


def _places(foci: list[Focus], mpp: float) -> tuple[Place, ...]:
    return tuple(Place.of(focus, mpp) for focus in foci if focus.is_convincing)

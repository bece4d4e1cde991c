"""A slide's foci in one role, and the bed or the deposits that follow from the calls on them."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import shapely
from cachetools import LRUCache

from senolab.cases.changes import Change, calls_in
from senolab.cases.corrected_slide import fields_within
from senolab.errors import InputError
from senolab.maps.fields import unscored_fields
from senolab.maps.foci import MARGIN_UM, Focus, Place, find_foci, marked_foci, places_of
from senolab.maps.mapping import surveyed
from senolab.maps.proposal import Proposal, propose_bed
from senolab.maps.slide_map import Role, SlideMap
from senolab.slides.shapes import Area, areal
from senolab.slides.tiling import square, tile

_DOUBTFUL_SHOWN, _FEWEST_SHOWN = 8, 3
_BEDS_KEPT = 200


class Survey:
    """`map` is the model's own in this role. It is the stored one where the role is the run's."""

    def __init__(self, stored: SlideMap, role: Role) -> None:
        whole = stored.scored
        self._pieces = whole.pieces or tuple(shapely.get_parts(whole.bed))
        self.map = stored
        if not role.is_counted:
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
        if not role.is_counted:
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
                hull = square(column, row, side)
                foci.append(Focus(hull, centre, area_mm2, area_mm2, 0, 0, has_extent=False))
        return foci

    @property
    def shown(self) -> list[Focus]:
        return self.foci[: sum(focus.is_convincing for focus in self.foci) + _DOUBTFUL_SHOWN]

    def focus_at(self, centre_px: tuple[int, int]) -> Focus:
        for focus in self.foci:
            if focus.centre_px == centre_px:
                return focus
        raise InputError("This slide has no such focus. Reload the page.")

    def area_of(self, focus: Focus) -> Area:
        """What a call on a focus covers: itself with a margin, less what belongs to others."""
        area = focus.hull.buffer(MARGIN_UM / self.map.slide.mpp, quad_segs=2)
        others = [
            one.outline for one in self.foci if one is not focus and area.intersects(one.hull)
        ]
        return areal(area - shapely.union_all(others)) if others else area

    def after(self, calls: list[Change], marked: Area) -> SlideMap:
        """The map with its proposal and places as the calls leave them. Scores stay the model's.

        The proposal takes in the tumour that she has `marked`.
        """
        shown = self.map
        if not calls or not shown.role.is_counted or (shown.role == Role.BED and shown.outline):
            return shown
        foci, mpp = self.called(calls), shown.slide.mpp
        if shown.role == Role.NODE:
            return replace(shown, places=_places(foci, mpp))
        proposal = self._proposal(foci, marked)
        bed = proposal.bed if proposal else shapely.Polygon()
        places = _places([focus for focus in foci if not bed.intersects(focus.hull)], mpp)
        if not shown.tissue:
            return replace(shown, proposal=proposal, places=places)
        if not bed.equals_exact(self._latest.bed, 0):
            self._latest = replace(shown, bed=bed, fields=_recut(self._latest, bed))
        return replace(self._latest, proposal=proposal, places=places)

    def bed_after(self, calls: list[Change], marked: Area) -> Area:
        """As `after` would propose it, without cutting its fields."""
        key = marked.wkb, *((call.at, call.call) for call in calls_in(calls))
        if key not in self._beds:
            proposal = self._proposal(self.called(calls), marked)
            self._beds[key] = proposal.bed if proposal else shapely.Polygon()
        return self._beds[key]

    def _proposal(self, foci: list[Focus], marked: Area) -> Proposal | None:
        mpp = self.map.slide.mpp
        return propose_bed(foci + marked_foci(marked, mpp), self._pieces, mpp)

    def called(self, calls: list[Change]) -> list[Focus]:
        """A call also holds for the foci that a later run finds within its outline."""
        latest: dict[int, str] = {}
        centres = shapely.points([focus.centre_px for focus in self.foci]) if self.foci else []
        numbers = {focus.centre_px: number for number, focus in enumerate(self.foci)}
        for call in calls_in(calls):
            if call.at in numbers:
                latest[numbers[call.at]] = call.call
            else:
                within = shapely.contains(call.area(self.map.field_px), centres)
                latest |= dict.fromkeys(within.nonzero()[0].tolist(), call.call)
        return [
            confirmed(focus, latest[number]) if number in latest else focus
            for number, focus in enumerate(self.foci)
            if latest.get(number) != "benign"
        ]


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


def confirmed(focus: Focus, call: str) -> Focus:
    invasive_mm2 = {"invasive": focus.area_mm2, "in_situ": 0}.get(call, focus.invasive_mm2)
    return replace(focus, invasive_mm2=invasive_mm2, is_confirmed=True)


def _places(foci: list[Focus], mpp: float) -> tuple[Place, ...]:
    return tuple(Place.of(focus, mpp) for focus in foci if focus.is_convincing)

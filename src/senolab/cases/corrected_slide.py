"""A slide's map with a pathologist's corrections laid over it."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import shapely

from senolab.cases.calls import with_calls
from senolab.cases.changes import CallFocus, Change, DrawBed, OnSlide, SetCellularity, calls_in
from senolab.maps.detection import holds_tumour
from senolab.maps.fields import amounts_of, unscored_fields
from senolab.maps.foci import Place
from senolab.maps.narrowing import narrow, narrowed_fields
from senolab.maps.pooling import BedParts
from senolab.maps.slide_map import BedOrigin, Role, SlideMap
from senolab.slides.shapes import Area, areal
from senolab.slides.tiling import Tiling, tile

_SAME_SHARE, _SLIVER_PX = 1e-7, 1e-6


@dataclass(frozen=True)
class Region:
    """A part of the bed whose cellularity was set, or which was excluded (`percent` is None)."""

    area: Area
    percent: float | None
    noun: str
    change: Change


@dataclass(frozen=True)
class Gain:
    """What a change of the bed took in. Within `added`, earlier exclusions count again too."""

    change_id: int
    new: Area
    added: Area


@dataclass(frozen=True, eq=False)
class RedrawnBed:
    """A bed after its changes, with its fields before any is scored."""

    area: Area
    origin: BedOrigin
    tiling: Tiling
    fields: np.ndarray
    gains: tuple[Gain, ...]


def redraw(original: SlideMap, changes: list[Change], uncalled_bed: Area) -> RedrawnBed:
    """What calls have taken from the `uncalled_bed` is not new when a drawing takes it in."""
    area, origin, gains = original.bed, original.origin, []
    known = area if area is uncalled_bed else areal(area | uncalled_bed)
    for change in changes:
        drawing, before = change.action, known
        assert isinstance(drawing, DrawBed)
        drawn = areal(drawing.area(original.field_px) & original.slide.area)
        area, known = _changed(area, drawn, drawing.mode), _changed(known, drawn, drawing.mode)
        if drawing.mode == "replace":
            origin = BedOrigin.OUTLINE
        if drawing.starts_afresh and drawing.mode != "remove":
            new = areal(drawn - before)
            gains.append(Gain(change.id, new, drawn if drawing.mode == "add" else new))
    tiling = tile(area, original.field_px)
    fields = unscored_fields(tiling, original.fields.dtype)
    return RedrawnBed(area, origin, tiling, fields, tuple(gains))


def _changed(bed: Area, drawn: Area, mode: str) -> Area:
    if mode == "replace":
        return drawn
    return areal(bed | drawn if mode == "add" else bed - drawn)


def fields_within(
    wanted: np.ndarray,
    tiling: Tiling,
    original: SlideMap,
    extra: list[np.ndarray],
    rest_is_empty: bool = False,
) -> np.ndarray:
    """A field keeps a score if that very part of it was scored, first or as `extra`.

    A bed that was cut from the whole tissue's map is cut from it again, with no new scoring.
    """
    fields, is_missing, keys = wanted.copy(), np.ones(len(wanted), bool), _keys(wanted)
    for known in (*extra[::-1], original.fields, original.scored.fields):
        missing = np.flatnonzero(is_missing)
        _, ours, theirs = np.intersect1d(keys[missing], _keys(known), return_indices=True)
        fields[missing[ours]], is_missing[missing[ours]] = known[theirs], False
    if original.tissue:
        scored = original.tissue.fields
        places, seen = keys >> 32, _keys(scored) >> 32
        is_accounted = np.isin(places, np.append(seen, _keys(original.fields) >> 32))
        cut = np.flatnonzero(is_missing & (is_accounted | rest_is_empty))
        pieces = {n: tiling.pieces[i] for n, i in enumerate(cut.tolist()) if i in tiling.pieces}
        part = Tiling(
            tiling.field_px, tiling.column[cut], tiling.row[cut], tiling.share[cut], pieces
        )
        near = scored[np.isin(seen, places[cut])]
        fields[cut] = narrowed_fields(near, part, original.model.uncertainty)
    fields["share"] = tiling.share
    return fields


def _keys(fields: np.ndarray) -> np.ndarray:
    """Row, column and part as one number."""
    row, column, part = (fields[name].astype(np.uint64) for name in ("row", "column", "part"))
    return row << 48 | column << 32 | part


@dataclass(frozen=True, eq=False)
class CorrectedSlide:
    """`fields` are the model's, after any `calls` on foci. `amounts` are for the part of each that
    no region covers, and `uncovered` is all those parts together.

    `original` is the model's map in the slide's present role, with the proposal and the places that
    the calls leave. Regions do not overlap: the later one wins. `outside` has the ids of those
    corrections that lie wholly outside the bed. A node has `deposits` once she has drawn on it.
    """

    original: SlideMap
    bed: Area
    origin: BedOrigin
    fields: np.ndarray
    amounts: np.ndarray
    uncovered: Area
    regions: tuple[Region, ...] = ()
    calls: tuple[Change, ...] = ()
    overall_percent: float | None = None
    is_bed_accepted: bool = False
    outside: frozenset[int] = frozenset()
    gains: tuple[Gain, ...] = ()
    uncalled: np.ndarray | None = None
    deposits: tuple[Place, ...] | None = None

    @classmethod
    def of(cls, original: SlideMap) -> Self:
        fields, bed = original.fields, original.bed
        return cls(original, bed, original.origin, fields, amounts_of(fields), bed)

    @classmethod
    def within(cls, bed: RedrawnBed, original: SlideMap, extra: list[np.ndarray]) -> Self:
        fields = fields_within(bed.fields, bed.tiling, original, extra)
        amounts = amounts_of(fields)
        return cls(original, bed.area, bed.origin, fields, amounts, bed.area, gains=bed.gains)

    def with_calls(self, calls: list[Change]) -> Self:
        """Before any region is laid over it."""
        fields = with_calls(self.fields, self.bed, calls_in(calls), self.original)
        amounts = amounts_of(fields)
        return replace(
            self, fields=fields, amounts=amounts, calls=tuple(calls), uncalled=self.fields
        )

    def with_one_more_call(self, change: Change, original: SlideMap) -> Self | None:
        """A short cut. None where the call meets another correction, or has moved the bed."""
        call, side = change.action, original.field_px
        assert isinstance(call, CallFocus)
        reach = call.area(side).envelope.buffer(side, join_style="mitre")
        if (
            original.bed is not self.original.bed
            or any(call.at == earlier.at for earlier, _ in self.latest_calls)
            or any(reach.intersects(region.area) for region in self.regions)
        ):
            return None
        fields = with_calls(self.fields, self.bed, [call], original)
        amounts = amounts_of(fields)
        is_covered = self.amounts["share"] != amounts["share"]
        amounts[is_covered] = self.amounts[is_covered]
        called = replace(self, fields=fields, amounts=amounts, uncalled=self.model_fields)
        return replace(called, original=original, calls=(*self.calls, change))

    @property
    def model_fields(self) -> np.ndarray:
        return self.fields if self.uncalled is None else self.uncalled

    @cached_property
    def latest_calls(self) -> list[tuple[CallFocus, Change]]:
        """The call that stands on each focus."""
        pairs = ((c.action, c) for c in self.calls if isinstance(c.action, CallFocus))
        return list({call.at: (call, change) for call, change in pairs}.values())

    @cached_property
    def bed_key(self) -> str:
        return f"{zlib.crc32(shapely.get_coordinates(self.bed).round().tobytes()):08x}"

    @property
    def is_bed_edited(self) -> bool:
        return self.bed is not self.original.bed

    @property
    def role(self) -> Role:
        return self.original.role

    @cached_property
    def unscored(self) -> np.ndarray:
        return np.flatnonzero(np.isnan(self.fields["percent"]))

    @property
    def slide_flags(self) -> list[str]:
        cured = ("no-outline", "no-tissue") if self.origin == BedOrigin.OUTLINE else ()
        return [flag for flag in self.original.slide_flags if flag not in cured]

    @property
    def area_mm2(self) -> float:
        """Of the bed, less what was excluded."""
        return float(self.parts.area_mm2.sum())

    @property
    def mean_percent(self) -> float:
        """Over a bed that has an area."""
        return float(np.average(self.parts.percent, weights=self.parts.area_mm2))

    @cached_property
    def parts(self) -> BedParts:
        pixel_mm2 = (self.original.slide.mpp / 1000) ** 2
        areas_mm2 = [r.area.area * pixel_mm2 for r in self.regions if r.percent is not None]
        percents = [region.percent for region in self.regions if region.percent is not None]
        modelled = BedParts.of_fields(self.amounts, self.original.field_mm2)
        parts = BedParts.join([modelled, BedParts.of_regions(areas_mm2, percents)])
        if self.overall_percent is None:
            return parts
        # Her own number says how much carcinoma there is, and not of which kind.
        count = len(parts.percent)
        own = BedParts.of_regions(parts.area_mm2.tolist(), [self.overall_percent] * count)
        in_situ = np.full(count, parts.pooled_in_situ_percent)
        return replace(own, in_situ_percent=in_situ, benign_percent=parts.benign_percent)

    @cached_property
    def holds_tumour(self) -> bool:
        if self.overall_percent is not None:
            return self.overall_percent > 0 and not self.bed.is_empty
        if not (self.is_bed_edited or self.regions or self.calls):
            return self.original.tumour_detected
        was_set = any(region.percent for region in self.regions) or any(
            call.call != "benign" and shapely.intersects_xy(self.uncovered, *call.at)
            for call, _ in self.latest_calls
        )
        return was_set or holds_tumour(self.amounts, self.original.model.uncertainty)

    @cached_property
    def standing_places(self) -> list[Place]:
        """A node's deposits that no correction has cleared, or a bed's foci that it leaves out."""
        places = [place for place in self.original.places if place.passes]
        if self.role == Role.NODE:
            deposits = places if self.deposits is None else self.deposits
            return sorted(deposits, key=lambda place: -place.diameter_mm)
        return [one for one in places if not shapely.contains_xy(self.bed, one.x_px, one.y_px)]

    def with_region(self, change: Change) -> Self:
        action = change.action
        assert isinstance(action, OnSlide)
        drawn = action.area(self.original.field_px)
        if not drawn.intersects(self.bed) or drawn.touches(self.bed):
            return replace(self, outside=self.outside | {change.id})
        percent = action.percent if isinstance(action, SetCellularity) else None
        for gain in self.gains:
            if gain.change_id > change.id:
                drawn = areal(drawn - (gain.added if percent is None else gain.new))
        area = areal(drawn & self.bed)
        if area.area < _SLIVER_PX:
            return replace(self, outside=self.outside | {change.id})
        regions = []
        for region in self.regions:
            if drawn.intersects(region.area):
                region = replace(region, area=areal(region.area - drawn))
            if region.area.area:
                regions.append(region)
        regions.append(Region(area, percent, action.noun, change))
        uncovered = areal(self.uncovered - drawn)
        amounts = self._remainders(uncovered, area.bounds)
        return replace(self, amounts=amounts, uncovered=uncovered, regions=tuple(regions))

    def _remainders(self, uncovered: Area, bounds: tuple[float, ...]) -> np.ndarray:
        """Measure again the fields within `bounds`."""
        field_px = self.original.field_px
        left, top, right, bottom = (int(edge // field_px) for edge in bounds)
        window = shapely.box(*np.multiply((left, top, right + 1, bottom + 1), field_px))
        rest = tile(areal(uncovered & window), field_px)
        column, row = self.amounts["column"], self.amounts["row"]
        near = np.flatnonzero((left <= column) & (column <= right) & (top <= row) & (row <= bottom))
        grid_of_rest = np.full((bottom - top + 1, right - left + 1), -1)
        grid_of_rest[rest.row - top, rest.column - left] = np.arange(len(rest))
        in_rest = grid_of_rest[row[near] - top, column[near] - left]

        amounts = self.amounts.copy()
        shares = amounts["share"][near] = np.append(rest.share, 0)[in_rest]
        cut = (shares > 0) & (shares < self.amounts["share"][near] - _SAME_SHARE)
        for index, rest_index in zip(near[cut].tolist(), in_rest[cut].tolist(), strict=True):
            inside = rest.inside(rest_index, 1)
            narrow(amounts[index], self.fields[index], inside, self.original.model.uncertainty)
        return amounts

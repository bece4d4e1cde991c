"""Proposing a tumour bed: the area that holds the invasive carcinoma, with the scar between."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import shapely

from senolab.maps.detection import CONVINCING
from senolab.maps.foci import Focus
from senolab.maps.size import BedSize, largest, measure_bed
from senolab.slides.geometry.shapes import Area, areal

_NEAR_MM = 0.4
_MM2_A_MM = 0.002
"""A convincing focus draws the bed out by 1 mm for each so much of tumour that it holds."""
_SPECK_MM2 = 0.01
"""Less tumour than this may be stray cells or a false alarm, so it joins only from nearby."""
EDGE_MM = 0.1
_SMOOTHING = 0.003
_ROUNDING_PX = 2
"""A proposed bed's corners are rounded to whole pixels."""


@dataclass(frozen=True)
class Proposal:
    """`size` is that of the largest piece's bed. With no invasive focus, it is of the in situ."""

    bed_wkt: str
    size: BedSize
    is_in_situ_alone: bool

    @property
    def bed(self) -> Area:
        return areal(shapely.from_wkt(self.bed_wkt))


def propose_bed(foci: Sequence[Focus], pieces: Sequence[Area], mpp: float) -> Proposal | None:
    """Each piece of tissue gets a bed of its own. There is none without a convincing focus."""
    invasive = [focus for focus in foci if focus.is_invasive]
    is_in_situ_alone = not any(focus.is_convincing for focus in invasive)
    by_piece, tree = defaultdict(list), shapely.STRtree(pieces)
    for focus in foci if is_in_situ_alone else invasive:
        by_piece[int(tree.nearest(shapely.Point(focus.centre_px)))].append(focus)
    beds, sizes, mm_px = [], [], 1000 / mpp
    for number, own in by_piece.items():
        if not any(focus.is_convincing for focus in own):
            continue
        piece, hull = pieces[number], hull_around(own, mpp)
        bed = areal(shapely.set_precision(areal(hull & piece), 1))
        beds.append(hull if bed.is_empty else bed)
        goes_on = hull.distance(piece.boundary) < EDGE_MM * mm_px or any(
            focus.is_convincing and not hull.intersects(focus.hull) for focus in own
        )
        sizes.append(measure_bed(beds[-1], mpp, bool(goes_on)))
    if not beds:
        return None
    return Proposal(areal(shapely.union_all(beds)).wkt, largest(sizes), is_in_situ_alone)


def hull_around(foci: list[Focus], mpp: float) -> shapely.Polygon:
    """The rubber band around foci, of which at least one is convincing."""
    mm_px = 1000 / mpp
    hull = _with_drawn(foci, mm_px)
    return hull.simplify(_SMOOTHING * hull.length**0.5 * mm_px**0.5)


def _with_drawn(foci: list[Focus], mm_px: float) -> shapely.Polygon:
    """Tumour that she sets within a bed leaves that bed as it is."""
    found = [focus for focus in foci if not focus.drew]
    if not any(focus.is_convincing for focus in found):
        return _hull_of(foci, mm_px)
    hull = _hull_of(found, mm_px)
    rounded = hull.buffer(_ROUNDING_PX)
    beyond = [focus for focus in foci if focus.drew and not rounded.covers(focus.hull)]
    return _hull_of(found + beyond, mm_px) if beyond else hull


def _hull_of(foci: list[Focus], mm_px: float) -> shapely.Polygon:
    """Grown from the model's largest focus, and from all that a pathologist has confirmed.

    A doubtful one joins only if it lies close to the result.
    """
    found = sorted((one for one in foci if one.evidence > CONVINCING), key=lambda x: -x.area_mm2)
    seeds = found[:1] + [one for one in foci if one.is_confirmed]
    hull, waiting = _joined(seeds[0].hull, seeds[1:]), found[1:]
    while waiting:
        reaches = [_reach_mm(one) * mm_px for one in waiting]
        is_near = shapely.distance(hull, [one.hull for one in waiting]) <= reaches
        if not is_near.any():
            break
        hull = _joined(hull, [one for one, near in zip(waiting, is_near, strict=True) if near])
        waiting = [one for one, near in zip(waiting, is_near, strict=True) if not near]
    return _joined(hull, [one for one in foci if hull.distance(one.hull) <= _NEAR_MM / 2 * mm_px])


def _reach_mm(focus: Focus) -> float:
    return _NEAR_MM if focus.area_mm2 < _SPECK_MM2 else focus.area_mm2 / _MM2_A_MM


def _joined(hull: shapely.Polygon, foci: list[Focus]) -> shapely.Polygon:
    return shapely.GeometryCollection([hull, *(focus.hull for focus in foci)]).convex_hull


def separate_beds(bed: Area, pieces: Sequence[Area]) -> list[Area]:
    """Parts that only a cleft in the tissue keeps apart are one bed, as they are in a proposal."""
    parts = shapely.get_parts(bed)
    if len(parts) < 2 or not pieces:
        return list(parts)
    owners = shapely.STRtree(pieces).nearest(shapely.point_on_surface(parts))
    beds = []
    for number in set(owners.tolist()):
        own = shapely.union_all(parts[owners == number])
        clefts = (own.convex_hull - pieces[number]).buffer(_ROUNDING_PX)
        beds += [areal(joined & own) for joined in shapely.get_parts(own | clefts)]
    return beds

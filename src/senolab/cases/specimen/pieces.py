"""A case's pieces of tissue: which of them count, and where each lies on its slice."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import shapely

from senolab.cases.corrections.corrected_slide import CorrectedSlide
from senolab.cases.log.changes import Change, ChooseLevel, PlacePieces
from senolab.cases.results.folder import SlideEntry
from senolab.maps.placement import Placement, Site
from senolab.maps.slide_map import SlideMap
from senolab.slides.geometry.shapes import Area, united

_CRUMB_SHARE = 0.05
"""A fragment under this share of a slide's largest piece moves with the piece next to it."""
_ALIKE_SHARE = 0.8
_tissues: WeakKeyDictionary[SlideMap, list[Area]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Piece:
    """`tissue` is in the pixels of the slide whose `key` it has. Of an outlined slide, only the
    outline was scored, so that is its one piece.

    It has no `placement` until the manifest or a pathologist gives one. One that `may_be_level`
    looks like another on its glass.
    """

    key: str
    slide: CorrectedSlide
    entry: SlideEntry
    tissue: Area
    slice: str
    placement: Placement | None
    may_be_level: bool = False
    is_set_aside: bool = False
    is_other_level: bool = False

    @property
    def counts(self) -> bool:
        return not (self.is_set_aside or self.is_other_level)

    @property
    def mpp(self) -> float:
        return self.slide.original.slide.mpp

    def on_slice(self, area_px: Area) -> Area:
        assert self.placement
        return self.placement.to_slice(area_px, self.mpp)


def find_pieces(
    beds: Mapping[str, CorrectedSlide], entries: Mapping[str, SlideEntry], standing: list[Change]
) -> list[Piece]:
    """Those of the bed slides, in the manifest's order."""
    actions = [change.action for change in standing]
    moves = [move for one in actions if isinstance(one, PlacePieces) for move in one.pieces]
    chosen = [one.slide for one in actions if isinstance(one, ChooseLevel)]
    other_levels, pieces = _other_levels(beds, entries, chosen), []
    for key, slide in beds.items():
        own = _as_listed(key, slide, entries[key])
        for move in moves:
            if move.slide == key and own:
                point = shapely.Point(move.at)
                index = int(shapely.distance([piece.tissue for piece in own], point).argmin())
                own[index] = replace(
                    own[index], slice=move.slice, placement=move.to, is_set_aside=move.set_aside
                )
        pieces += [replace(piece, is_other_level=key in other_levels) for piece in own]
    return pieces


def invasive_mm2(slide: CorrectedSlide) -> float:
    parts = slide.parts
    if not slide.holds_tumour or slide.is_in_situ_alone:
        return 0
    in_situ_percent = parts.pooled_in_situ_percent if slide.has_classes else 0
    return float((parts.area_mm2 * parts.percent).sum()) * (100 - in_situ_percent) / 100**2


def _other_levels(
    beds: Mapping[str, CorrectedSlide], entries: Mapping[str, SlideEntry], chosen: list[str]
) -> set[str]:
    """One scan of a block counts: the one that she chose last, or else one with invasion, a placed
    one first, and the one with the most.
    """
    blocks: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key in beds:
        if block := entries[key].block:
            blocks[entries[key].site.slice, block.casefold()].append(key)
    turns = {key: turn for turn, key in enumerate(chosen)}

    def rank(key: str) -> tuple[float, ...]:
        amount, is_placed = invasive_mm2(beds[key]), bool(entries[key].site.placement)
        return turns.get(key, -1), amount > 0, is_placed, amount

    others = set()
    for keys in (keys for keys in blocks.values() if len(keys) > 1):
        scan = beds[max(keys, key=rank)].original.slide.fingerprint
        others |= {key for key in keys if beds[key].original.slide.fingerprint != scan}
    return others


def _as_listed(key: str, slide: CorrectedSlide, entry: SlideEntry) -> list[Piece]:
    """Of pieces that look alike, the manifest places only the one with the most bed."""
    site: Site = entry.site
    tissues = _tissues_of(slide)
    if len(tissues) > 1:
        tissues = sorted(tissues, key=lambda tissue: -(tissue & slide.bed).area)
    pieces = []
    for index, tissue in enumerate(tissues):
        is_alike = any(_looks_alike(tissue, other) for other in tissues[:index])
        placement = None if is_alike else site.placement
        pieces.append(Piece(key, slide, entry, tissue, site.slice, placement, is_alike))
    return pieces


def _tissues_of(slide: CorrectedSlide) -> list[Area]:
    scored = slide.original.scored
    if scored.outline:
        return [scored.bed if slide.bed.is_empty else slide.bed]
    if scored not in _tissues:
        _tissues[scored] = _with_crumbs(scored.pieces or list(shapely.get_parts(scored.bed)))
    return _tissues[scored]


def _with_crumbs(fragments: Sequence[Area]) -> list[Area]:
    fragments = [one for one in fragments if not one.is_empty]
    if not fragments:
        return []
    least = _CRUMB_SHARE * max(one.area for one in fragments)
    groups = [[one] for one in fragments if one.area >= least]
    tree = shapely.STRtree([group[0] for group in groups])
    for crumb in (one for one in fragments if one.area < least):
        groups[int(tree.nearest(crumb))].append(crumb)
    return [united(group) for group in groups]


def _looks_alike(one: Area, other: Area) -> bool:
    """Levels come off the knife in a ribbon, so they lie on the glass the same way up."""
    shift = shapely.get_coordinates(other.centroid) - shapely.get_coordinates(one.centroid)
    moved = shapely.transform(one, lambda points: points + shift).buffer(0)
    return bool((moved & other).area >= _ALIKE_SHARE * max(one.area, other.area))

"""Which area is the case's bed, and whether its slides leave that in doubt."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from senolab.cases.corrections.bed_share import share_of
from senolab.cases.corrections.corrected_slide import CorrectedSlide
from senolab.cases.log.changes import Change, EditSliceBed
from senolab.cases.results.folder import SlideEntry
from senolab.cases.specimen.pieces import Piece, find_pieces, invasive_mm2
from senolab.cases.specimen.slice_bed import Slice, SliceBed, measure_slice
from senolab.errors import name_some
from senolab.maps.size import BedSize
from senolab.maps.slide_map import BedOrigin, Role
from senolab.slides.geometry.shapes import areal, united

_WELL_SAMPLED_PERCENT = 90


@dataclass(frozen=True, eq=False)
class Specimen:
    """`counted` has the slides that the cellularity is the mean of, cut to the bed, by their keys.

    `placed` is the bed on the map that gives the size, if one does. Until the slides that are
    `to_place` have been placed, the size is only that of the bed's largest part.
    """

    pieces: list[Piece]
    slices: list[Slice]
    counted: dict[str, CorrectedSlide]
    size: BedSize | None
    placed: SliceBed | None
    to_place: list[str]
    left_out: list[str]
    """The slides whose proposal holds no invasion."""

    @property
    def notes(self) -> Iterator[str]:
        for problem in dict.fromkeys(one.entry.site.problem for one in self._unplaced):
            if problem:
                yield f"{problem} Until then, that slide is not placed."
        if levels := _names([piece for piece in self.pieces if piece.is_other_level]):
            yield f"A block counts once, so these levels do not: {name_some(levels)}."
        if aside := _names([piece for piece in self.pieces if piece.is_set_aside]):
            yield f"Tissue was set aside, and does not count, on {name_some(aside)}."
        if alike := _names([piece for piece in self._unplaced if piece.may_be_level]):
            yield f"Pieces that look alike may be levels, and are not joined: {name_some(alike)}."
        for one in self.slices:
            if one.stacked:
                yield f"Placed mostly on top of other tissue: {name_some(one.stacked)}. Check that."
            if one.strays:
                yield f"Invasive foci outside the bed on the map: {one.strays}. Look at them."
        if self.placed:
            where = f" in slice {self.placed.slice}" if self.placed.slice else ""
            count = sum(len(one.beds) for one in self.slices)
            which = f"The largest of {count} beds" if count > 1 else "The bed"
            yield f"{which}{where} is {self.placed.sampled_percent:.0f}% sampled."

    @property
    def uncounted(self) -> list[str]:
        in_bed = {key for key, slide in self.counted.items() if slide.area_mm2}
        return _names([p for p in self.pieces if p.key not in in_bed and p.slide.area_mm2])

    @property
    def _unplaced(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.counts and not piece.placement]


@dataclass(frozen=True, eq=False)
class _Part:
    """A bed on the map, or that of one slide which is not on it."""

    slice: str
    slides: dict[str, CorrectedSlide]
    size: BedSize | None
    holds_invasion: bool
    placed: SliceBed | None = None

    @property
    def rank(self) -> tuple[bool, float]:
        return self.holds_invasion, self.size.product_mm2 if self.size else 0


def measure_specimen(
    slides: Mapping[str, CorrectedSlide], entries: Mapping[str, SlideEntry], standing: list[Change]
) -> Specimen:
    beds = {key: slide for key, slide in slides.items() if slide.role == Role.BED}
    pieces = find_pieces(beds, entries, standing)
    slices = list(_measured_slices(pieces, standing))
    on_map = {one.name for one in slices if one.beds}
    loose = [p for p in pieces if p.counts and not (p.placement and p.slice in on_map)]
    parts = [_placed_part(bed, beds) for one in slices for bed in one.beds]
    parts += _loose_parts(beds, pieces, loose)

    left_out = []
    if any(part.holds_invasion for part in parts):
        left_out = [part for part in parts if _is_left_out(part)]
    parts = [part for part in parts if part not in left_out]
    names = [slide.original.slide.name for part in left_out for slide in part.slides.values()]
    with_area = [part for part in parts if any(one.area_mm2 for one in part.slides.values())]
    if not with_area:
        every = {key: slide for part in parts for key, slide in part.slides.items()}
        return Specimen(pieces, slices, every or beds, None, None, [], names)

    best = max(with_area, key=lambda part: part.rank)
    unsettled = [part for part in with_area if _may_join_another(part, with_area)]
    to_place = [slide.original.slide.name for part in unsettled for slide in part.slides.values()]
    if best.placed and best.placed.sampled_percent < _WELL_SAMPLED_PERCENT:
        # A block of scar that belongs in the gap would thin the bed.
        to_place += _names([piece for piece in loose if piece.slice in (best.slice, "")])
    counted = dict(best.slides)
    if unsettled:
        counted = {key: slide for part in with_area for key, slide in part.slides.items()} | counted
    elif not best.placed:
        counted = {key: _largest_bed_of(slide) for key, slide in counted.items()}
    size = best.size and (best.size.at_least() if unsettled else best.size)
    return Specimen(pieces, slices, counted, size, best.placed, [*dict.fromkeys(to_place)], names)


def _measured_slices(pieces: list[Piece], standing: list[Change]) -> Iterator[Slice]:
    edits = [change.action for change in standing if isinstance(change.action, EditSliceBed)]
    placed = [piece for piece in pieces if piece.counts and piece.placement]
    for name in dict.fromkeys(piece.slice for piece in placed):
        own = [piece for piece in placed if piece.slice == name]
        yield measure_slice(name, own, [edit for edit in edits if edit.slice == name])


def _placed_part(bed: SliceBed, slides: Mapping[str, CorrectedSlide]) -> _Part:
    shares = {key: share_of(slides[key], area, is_placed=True) for key, area in bed.shares.items()}
    return _Part(bed.slice, shares, bed.size, bed.holds_invasion, bed)


def _loose_parts(
    beds: Mapping[str, CorrectedSlide], pieces: list[Piece], loose: list[Piece]
) -> Iterator[_Part]:
    for key, slide in beds.items():
        own = [piece for piece in pieces if piece.key == key]
        left = [piece for piece in own if piece in loose]
        if own and not left:
            continue
        if len(left) < len(own):
            slide = share_of(slide, areal(slide.bed & united([piece.tissue for piece in left])))
        size = slide.size if slide.holds_tumour else None
        yield _Part(left[0].slice if left else "", {key: slide}, size, invasive_mm2(slide) > 0)


def _is_left_out(part: _Part) -> bool:
    """A proposal without invasion would thin the bed. One that she drew or added to is kept."""
    if part.placed:
        return False
    (slide,) = part.slides.values()
    is_proposal = slide.origin == BedOrigin.PROPOSED and slide.painting.added.is_empty
    if not is_proposal or slide.bed.is_empty:
        return False
    return slide.is_in_situ_alone or not (slide.holds_tumour or slide.is_bed_accepted)


def _may_join_another(part: _Part, parts: list[_Part]) -> bool:
    """Only slices that are known to differ keep an unplaced slide apart from the others."""
    others = {other.slice for other in parts if other is not part}
    is_apart = part.slice and not others & {part.slice, ""}
    return bool(others) and not part.placed and not is_apart


def _largest_bed_of(slide: CorrectedSlide) -> CorrectedSlide:
    """Pieces on one glass may be levels or separate tumours. Either way the largest counts."""
    if slide.origin != BedOrigin.PROPOSED or len(slide.sizes) < 2:
        return slide
    return share_of(slide, max(slide.sizes, key=lambda bed: slide.sizes[bed].product_mm2))


def _names(pieces: list[Piece]) -> list[str]:
    return list(dict.fromkeys(piece.slide.original.slide.name for piece in pieces))

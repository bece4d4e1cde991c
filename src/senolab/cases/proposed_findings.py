"""The RCB's findings as the slides suggest them. A person's value always comes before these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import shapely

from senolab.cases.corrected_slide import CorrectedSlide
from senolab.cases.outcome import Findings, Source
from senolab.maps.bed_size import BedSize, measure_bed
from senolab.maps.fields import has_classes
from senolab.maps.foci import INVASIVE_SHARE
from senolab.maps.pooling import BedEstimate
from senolab.maps.proposal import EDGE_MM
from senolab.maps.slide_map import BedOrigin
from senolab.slides.shapes import Area, areal

_OVERLAP_PX = 2
"""A proposed bed's corners are rounded to whole pixels."""
_MOST_IN_SITU_PERCENT = 99
"""With invasion found, the proposal must not round to a complete response."""
_UNSEEN_BED = 3
_MANY_NODES, _LARGE_DEPOSIT_MM = 10, 20
_FAR_APART, _FAR_APART_MM, _FAR_APART_POINTS = 1.5, 2, 30


@dataclass(frozen=True)
class Proposed:
    """`values` has the findings that the slides speak to. A count of nodes is always a person's."""

    values: dict[str, float] = field(default_factory=dict)
    size: BedSize | None = None
    is_in_situ_alone: bool = False
    deposits: int = 0
    strays: int = 0
    is_wanted: bool = False
    left_out: tuple[str, ...] = ()
    has_confirmed_deposit: bool = False

    def range_of(self, findings: Findings, sources: dict[str, Source]) -> tuple[Findings, Findings]:
        """The findings at their least and at their most, where they are unknown or in doubt."""
        least, most = dict(findings), dict(findings)
        for name in ("bed_length_mm", "bed_width_mm"):
            if self.size and self.size.is_lower_bound and sources.get(name) == Source.PROPOSED:
                most[name] = _UNSEEN_BED * self.values[name]
        if sources.get("in_situ_percent") == Source.PROPOSED:
            most["in_situ_percent"] = 0
        if self.is_wanted and findings["positive_nodes"] is None:
            known_mm = findings["largest_metastasis_mm"]
            least["positive_nodes"] = 1 if known_mm else 0
            most |= {"positive_nodes": _MANY_NODES, "largest_metastasis_mm": known_mm}
            # A deposit may be larger than the one section of it that was measured.
            if not known_mm or sources["largest_metastasis_mm"] == Source.PROPOSED:
                most["largest_metastasis_mm"] = max(known_mm or 0, _LARGE_DEPOSIT_MM)
        return least, most

    def notes(self, findings: Findings, sources: dict[str, Source]) -> Iterator[str]:
        is_own_size = Source.PROPOSED in (sources.get("bed_length_mm"), sources.get("bed_width_mm"))
        if self.size and self.size.is_lower_bound and is_own_size:
            yield "The bed's size is a lower bound: it may go on past an edge, or in another piece."
        if self.strays:
            yield f"Foci of tumour that lie outside the proposed bed: {self.strays}. Look at them."
        yield from self.node_notes(findings)
        for name, value in self.values.items():
            given = findings[name]
            if given is not None and self._is_far(name, given, value):
                yield f"{name} is given as {given:g}, but the slides suggest {value:.3g}."

    def node_notes(self, findings: Findings) -> Iterator[str]:
        if self.deposits and findings["positive_nodes"] is None:
            yield f"Deposits found in node slides: {self.deposits}. Count the positive nodes."
        if self.deposits and findings["positive_nodes"] == 0:
            yield "No node is given as positive, but a node slide seems to hold a deposit."

    def _is_far(self, name: str, given: float, value: float) -> bool:
        if name == "in_situ_percent":
            return abs(given - value) > _FAR_APART_POINTS
        may_be_larger = (
            name.startswith("bed") and self.size is not None and self.size.is_lower_bound
        )
        if given > value and may_be_larger:
            return False
        low, high = sorted((given, value))
        return high > max(_FAR_APART * low, low + _FAR_APART_MM)


def propose_findings(
    beds: Sequence[CorrectedSlide], nodes: Sequence[CorrectedSlide], bed: BedEstimate
) -> Proposed:
    """Outlined beds scored by a model without classes get no proposal, as their size is given."""
    if not nodes and not any(one.original.tissue or has_classes(one.fields) for one in beds):
        return Proposed()
    values: dict[str, float] = {}
    tumours = [slide for slide in beds if slide.holds_tumour]
    invasive = [slide for slide in tumours if not _is_in_situ_alone(slide)]
    if size := _size_of(invasive or tumours):
        values |= {"bed_length_mm": size.length_mm, "bed_width_mm": size.width_mm}
    if tumours and bed.in_situ_percent is not None:
        share = min(_MOST_IN_SITU_PERCENT, round(bed.in_situ_percent, 1))
        values["in_situ_percent"] = share if invasive else 100
    deposits = [place for slide in nodes for place in slide.standing_places]
    if largest_mm := max((place.diameter_mm for place in deposits), default=0):
        values["largest_metastasis_mm"] = largest_mm
    strays = sum(_unseen_places(slide) for slide in beds if slide.origin != BedOrigin.TISSUE)
    counted = slides_of_the_bed(beds)
    left_out = tuple(slide.original.slide.name for slide in beds if slide not in counted)
    is_in_situ_alone = bool(tumours and not invasive)
    is_confirmed = any(place.confidence == 1 for place in deposits)
    return Proposed(
        values, size, is_in_situ_alone, len(deposits), strays, True, left_out, is_confirmed
    )


def slides_of_the_bed(beds: Sequence[CorrectedSlide]) -> list[CorrectedSlide]:
    """The bed holds the invasive carcinoma. A proposal without any would thin its cellularity."""
    if not any(slide.holds_tumour and not _is_in_situ_alone(slide) for slide in beds):
        return list(beds)
    return [slide for slide in beds if not _is_left_out(slide)]


def _is_left_out(slide: CorrectedSlide) -> bool:
    if not slide.original.tissue or slide.is_bed_edited or slide.bed.is_empty:
        return False
    return _is_in_situ_alone(slide) or not (slide.holds_tumour or slide.is_bed_accepted)


def _unseen_places(slide: CorrectedSlide) -> int:
    called = {call.at for call, _ in slide.latest_calls}
    return sum((place.x_px, place.y_px) not in called for place in slide.standing_places)


def _is_in_situ_alone(slide: CorrectedSlide) -> bool:
    proposal = slide.original.proposal
    if proposal is None and slide.calls:  # an outlined bed, whose every focus she called in situ
        carcinoma = slide.parts.percent * slide.parts.area_mm2
        return bool(carcinoma.any() and (slide.parts.in_situ_percent[carcinoma > 0] > 99.9).all())
    was_set = any(region.percent for region in slide.regions)
    if proposal is None or not proposal.is_in_situ_alone or was_set:
        return False
    # She may have drawn the bed elsewhere, around tumour that the model missed.
    least_percent = 100 * (1 - INVASIVE_SHARE)
    return not slide.is_bed_edited or slide.parts.pooled_in_situ_percent > least_percent


def _size_of(slides: Sequence[CorrectedSlide]) -> BedSize | None:
    """The largest of any one piece. Slides keep no record of how they lay in the specimen."""
    if not slides or any(slide.origin == BedOrigin.TISSUE for slide in slides):
        return None
    size = max(map(slide_bed_size, slides), key=lambda size: size.product_mm2)
    return size if len(slides) == 1 else size.at_least()


def slide_bed_size(slide: CorrectedSlide) -> BedSize:
    original = slide.original
    if original.proposal and not slide.is_bed_edited:
        return original.proposal.size
    parts = _separate_beds(slide)
    goes_on = len(parts) > 1 or _may_go_on(slide)
    sizes = [measure_bed(part, original.slide.mpp, goes_on) for part in parts]
    return max(sizes, key=lambda size: size.product_mm2)


def _separate_beds(slide: CorrectedSlide) -> list[Area]:
    """Parts that only a cleft in the tissue keeps apart are one bed, as they are in a proposal."""
    parts, tissue = shapely.get_parts(slide.bed), slide.original.tissue
    if len(parts) < 2 or not (tissue and tissue.pieces):
        return list(parts)
    owners = shapely.STRtree(tissue.pieces).nearest(shapely.point_on_surface(parts))
    beds = []
    for number in set(owners.tolist()):
        own = shapely.union_all(parts[owners == number])
        clefts = (own.convex_hull - tissue.pieces[number]).buffer(_OVERLAP_PX)
        beds += [areal(joined & own) for joined in shapely.get_parts(own | clefts)]
    return [bed for bed in beds if not bed.is_empty]


def _may_go_on(slide: CorrectedSlide) -> bool:
    """A drawn bed is judged as a proposed one, where the tissue around it has been scored."""
    tissue = slide.original.tissue
    if tissue is None or slide.standing_places:
        return True
    with_margin = slide.bed.convex_hull.buffer(EDGE_MM * 1000 / tissue.slide.mpp)
    return not shapely.covers(tissue.pieces or [tissue.bed], with_margin).any()

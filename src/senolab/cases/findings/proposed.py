"""The RCB's findings as the slides suggest them. A person's value always comes before these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from senolab.cases.corrections.corrected_slide import CorrectedSlide
from senolab.cases.outcome import Findings, Source
from senolab.cases.specimen.case_bed import Specimen
from senolab.maps.fields import has_classes
from senolab.maps.pooling import BedEstimate
from senolab.maps.size import BedSize
from senolab.maps.slide_map import BedOrigin

_MOST_IN_SITU_PERCENT = 99
"""With invasion found, the proposal must not round to a complete response."""
_UNSEEN_BED = 3
_MANY_NODES, _LARGE_DEPOSIT_MM = 10, 20
_FAR_APART, _FAR_APART_MM, _FAR_APART_POINTS = 1.5, 2, 30


@dataclass(frozen=True)
class Proposed:
    """`values` has the findings that the slides can suggest. They never count nodes."""

    values: dict[str, float] = field(default_factory=dict)
    size: BedSize | None = None
    is_in_situ_alone: bool = False
    deposits: int = 0
    strays: int = 0
    is_wanted: bool = False
    left_out: tuple[str, ...] = ()
    has_confirmed_deposit: bool = False
    sampled_share: float = 1

    def range_of(self, findings: Findings, sources: dict[str, Source]) -> tuple[Findings, Findings]:
        """The findings at their least and at their most, where they are unknown or in doubt."""
        least, most = dict(findings), dict(findings)
        for name in ("bed_length_mm", "bed_width_mm"):
            if self.size and self.size.is_lower_bound and sources.get(name) == Source.PROPOSED:
                most[name] = _UNSEEN_BED * self.values[name]
            if side_mm := findings[name]:  # as if what was not sampled were scar
                least[name] = side_mm * self.sampled_share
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
    specimen: Specimen, nodes: Sequence[CorrectedSlide], bed: BedEstimate
) -> Proposed:
    """Outlined beds scored by a model without classes get no proposal, as their size is given."""
    beds = list(specimen.counted.values())
    is_mapped = any(one.original.tissue or has_classes(one.fields) for one in beds)
    if not (nodes or is_mapped or specimen.placed):
        return Proposed()
    values: dict[str, float] = {}
    tumours = [slide for slide in beds if slide.holds_tumour]
    invasive = [slide for slide in tumours if not slide.is_in_situ_alone]
    is_bed = bool(tumours) and all(slide.origin != BedOrigin.TISSUE for slide in tumours)
    if size := specimen.size if is_bed else None:
        values |= {"bed_length_mm": size.length_mm, "bed_width_mm": size.width_mm}
    if tumours and bed.in_situ_percent is not None:
        share = min(_MOST_IN_SITU_PERCENT, round(bed.in_situ_percent, 1))
        values["in_situ_percent"] = share if invasive else 100
    deposits = [place for slide in nodes for place in slide.standing_places]
    if largest_mm := max((place.diameter_mm for place in deposits), default=0):
        values["largest_metastasis_mm"] = largest_mm
    outside = [one.standing_places for one in beds if one.origin != BedOrigin.TISSUE]
    strays = sum(place.confidence < 1 for places in outside for place in places)
    left_out = tuple(specimen.left_out)
    is_in_situ_alone = bool(tumours and not invasive)
    is_confirmed = any(place.confidence == 1 for place in deposits)
    sampled_share = specimen.placed.sampled_percent / 100 if specimen.placed else 1
    return Proposed(
        values,
        size,
        is_in_situ_alone,
        len(deposits),
        strays,
        True,
        left_out,
        is_confirmed,
        sampled_share,
    )

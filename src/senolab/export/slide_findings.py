"""One slide of a reviewed case, as the exports that draw on slides see it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import shapely

from senolab.cases.corrections.corrected_slide import CorrectedSlide
from senolab.cases.findings.case_result import CaseResult
from senolab.cases.log.changes import SignedSlide
from senolab.cases.results.folder import SlideEntry, safe_name
from senolab.cases.reviewed_case import ReviewedCase
from senolab.export.cases_table import case_row
from senolab.maps.fields import has_classes
from senolab.maps.foci import Place
from senolab.maps.slide_map import BedOrigin, Role
from senolab.models.scores import CLASS_NAMES, Layer
from senolab.rcb.formula import HIGHEST
from senolab.slides.geometry.shapes import Area, areal


def file_stem(entry: SlideEntry) -> str:
    """Names a slide's exported files, by its case and its own name."""
    return Path(entry.folder).name or safe_name(Path(entry.name).stem)


@dataclass(frozen=True, eq=False)
class SlideFindings:
    entry: SlideEntry
    slide: CorrectedSlide
    result: CaseResult
    signed: SignedSlide | None

    @property
    def status(self) -> str:
        return "signed off" if self.result.sign_off else "proposed, not signed off"

    @property
    def has_map(self) -> bool:
        """A blind reader never saw the model's map, so it is no part of what she signed."""
        return not self.result.is_unaided

    @property
    def is_node(self) -> bool:
        return self.slide.original.role == Role.NODE

    @property
    def is_cleared(self) -> bool:
        """What the pathologist signed rules out the model's invasive tumour on this slide."""
        return self.result.clears(self.slide.role)

    @property
    def is_emptied(self) -> bool:
        """Cleared, with no in situ carcinoma signed either."""
        return self.is_cleared and (self.is_node or not self.result.outcome.is_in_situ_alone)

    @property
    def area_name(self) -> str:
        if self.result.is_unaided and self.slide.bed.is_empty:
            return "Slide"
        if self.is_node:
            return "Lymph node"
        if self.slide.original.slide.name in self.result.uncounted:
            return "Left out of the bed"
        return "Tissue" if self.slide.origin == BedOrigin.TISSUE else "Tumour bed"

    @cached_property
    def area(self) -> Area:
        """The bed, or the tissue, less what was excluded. An unaided reader may have drawn none."""
        if self.result.is_unaided and self.slide.bed.is_empty:
            return self.slide.original.slide.area
        return areal(shapely.from_wkt(self.signed.bed_wkt)) if self.signed else self.slide.counted

    @property
    def classes(self) -> dict[Layer, str]:
        """The layers of the model's map that stand after review, with their names."""
        if not has_classes(self.slide.fields):
            return {} if self.is_cleared else {Layer.INVASIVE: "Tumour"}
        ruled_out = (Layer.INVASIVE, Layer.UNCERTAIN) if self.is_cleared else ()
        return {layer: name for layer, name in CLASS_NAMES.items() if layer not in ruled_out}

    @property
    def deposits(self) -> list[Place]:
        is_void = self.is_cleared or self.result.is_withheld
        places = self.slide.standing_places if self.is_node and not is_void else []
        return [place for place in places if place.diameter_mm]

    @property
    def measurements(self) -> dict[str, float]:
        """Of this slide alone."""
        area_mm2 = self.signed.area_mm2 if self.signed else self.slide.area_mm2
        if self.result.is_unaided and not area_mm2:
            return {}
        if self.is_node or self.result.is_withheld or not area_mm2:
            return {"area_mm2": area_mm2}
        percent = self.signed.cellularity_percent if self.signed else self.slide.mean_percent
        percent = 0.0 if self.is_emptied else percent
        name = "map_cellularity_percent" if self.is_map_overruled else "cellularity_percent"
        return {"area_mm2": area_mm2, name: math.nan if percent is None else percent}

    @property
    def is_map_overruled(self) -> bool:
        """The case's cellularity is a person's estimate, and this slide's is only its map's."""
        is_maps = self.has_map and self.slide.overall_percent is None and not self.is_emptied
        return is_maps and bool(self.result.estimator)

    @property
    def case_measurements(self) -> dict[str, float]:
        """The case's inputs and index, without the blanks."""
        row = case_row(self.result)
        values = {name: row[name] for name in (*HIGHEST, "rcb_index")}
        return {name: float(value) for name, value in values.items() if value is not None}


def slide_findings(case: ReviewedCase, result: CaseResult) -> Iterator[SlideFindings]:
    for number, slide in case.as_counted().items():
        if slide.original.role.is_counted:
            signed = (result.signed_slides or {}).get(case.slides[number].key)
            yield SlideFindings(case.case.slides[number], slide, result, signed)

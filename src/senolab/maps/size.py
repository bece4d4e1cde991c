"""Measuring in millimetres: a bed's length and width, and a deposit's diameter."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import shapely
from scipy.spatial.distance import cdist

from senolab.slides.geometry.shapes import Area

Line = tuple[tuple[float, float], tuple[float, float]]
"""Two points, in slide pixels."""
_FOCI_KEPT = 10_000
_SLACK = 1.2
"""A bed is measured with a ruler and rounded, and an outline is drawn a little wide."""


@dataclass(frozen=True)
class BedSize:
    """It is a lower bound where the bed may go on past what was measured."""

    length_mm: float
    width_mm: float
    length_line: Line
    width_line: Line
    is_lower_bound: bool

    @property
    def product_mm2(self) -> float:
        return self.length_mm * self.width_mm

    def at_least(self) -> "BedSize":
        return replace(self, is_lower_bound=True)

    def __str__(self) -> str:
        size = f"{self.length_mm:.3g} × {self.width_mm:.3g} mm"
        return f"at least {size}" if self.is_lower_bound else size


def measure_bed(area: Area, mpp: float, is_lower_bound: bool) -> BedSize:
    """The sides of the smallest rectangle around a bed. Its lines are that rectangle's axes."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(area))
    middles = (corners[:-1] + corners[1:]) / 2
    width, length = sorted((middles[::2], middles[1::2]), key=lambda ends: math.dist(*ends))
    length_mm, width_mm = (round(math.dist(*ends) * mpp / 1000, 3) for ends in (length, width))
    return BedSize(length_mm, width_mm, _line(length), _line(width), is_lower_bound)


def largest(sizes: list[BedSize]) -> BedSize:
    """Separate beds are never joined by a guess, so the largest of several is a lower bound."""
    size = max(sizes, key=lambda size: size.product_mm2)
    return size if len(sizes) == 1 else size.at_least()


@lru_cache(_FOCI_KEPT)
def longest_line(area: Area) -> Line:
    hull = area.convex_hull
    corners = shapely.get_coordinates(hull.simplify(hull.length / 10_000))
    ends = np.unravel_index(cdist(corners, corners).argmax(), (len(corners), len(corners)))
    return _line(corners[list(ends)])


def _line(ends: np.ndarray) -> Line:
    (x0, y0), (x1, y1) = ends.round(1).tolist()
    return (x0, y0), (x1, y1)


@dataclass(frozen=True)
class Extent:
    """An outline's length and width are its largest part's, since parts lie anywhere on glass."""

    length_mm: float
    width_mm: float
    area_mm2: float


def extent_of(area: Area, mpp: float) -> Extent:
    if area.is_empty:
        return Extent(0, 0, 0)
    parts = shapely.get_parts(area)
    size = measure_bed(parts[shapely.area(parts).argmax()], mpp, False)
    return Extent(size.length_mm, size.width_mm, area.area * (mpp / 1000) ** 2)


def bed_size_note(
    findings: Mapping[str, float | None], outlines: Iterable[tuple[str, Extent]]
) -> str:
    """Empty where each slide's outline fits. They are not summed: slides may be parallel cuts."""
    length_mm, width_mm = findings.get("bed_length_mm"), findings.get("bed_width_mm")
    if not length_mm or not width_mm:  # 0 stands for no residual tumour, within any outline
        return ""
    for slide, extent in outlines:
        if (
            extent.length_mm > _SLACK * math.hypot(length_mm, width_mm)
            or extent.width_mm > _SLACK * min(length_mm, width_mm)
            or extent.area_mm2 > _SLACK**2 * length_mm * width_mm
        ):
            return (
                f"The outline on {slide} ({extent.length_mm:.3g} mm long, {extent.width_mm:.3g} mm "
                f"wide, {extent.area_mm2:.4g} mm²) cannot fit in a bed of {length_mm:g} × "
                f"{width_mm:g} mm. Check that the size is in mm, and is that of the outlined area."
            )
    return ""

"""Where a slide lies on its slice of the specimen. A slice's shapes are in µm, with y down."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from senolab.errors import InputError
from senolab.slides.geometry.shapes import Area, areal

FARTHEST_MM = 1000
UM_IN_MM = 1000


@dataclass(frozen=True)
class Placement:
    """The slide's top left corner lies at `x_mm`, `y_mm`. About that corner the slide is flipped
    left to right, and then turned clockwise.
    """

    x_mm: float
    y_mm: float
    rotation_deg: float = 0
    flipped: bool = False

    def __post_init__(self) -> None:
        is_near = abs(self.x_mm) <= FARTHEST_MM and abs(self.y_mm) <= FARTHEST_MM
        if not is_near:
            raise InputError(
                f"The place {self.x_mm:g}, {self.y_mm:g} lies over {FARTHEST_MM:,} mm from the "
                "slice's corner. Give it in mm."
            )
        if not math.isfinite(self.rotation_deg):
            raise InputError("The rotation is no number. Give it in degrees.")

    def to_slice(self, area_px: Area, mpp: float) -> Area:
        return shapely.transform(area_px, lambda px: px * mpp @ self._axes + self._corner_um)

    def to_slide(self, area_um: Area, mpp: float) -> Area:
        area = shapely.transform(area_um, lambda um: (um - self._corner_um) @ self._axes.T / mpp)
        return areal(shapely.make_valid(area))  # rounding can fold a sliver

    @property
    def _corner_um(self) -> np.ndarray:
        return np.array([self.x_mm, self.y_mm]) * UM_IN_MM

    @property
    def _axes(self) -> np.ndarray:
        """The directions of the slide's x and y on the slice."""
        turn, mirror = math.radians(self.rotation_deg), -1 if self.flipped else 1
        cos, sin = math.cos(turn), math.sin(turn)
        return np.array([[mirror * cos, mirror * sin], [-sin, cos]])


@dataclass(frozen=True)
class Site:
    """What the manifest says of a slide's place. With a `problem`, the slide is not placed."""

    slice: str = ""
    row: float | None = None
    column: float | None = None
    placement: Placement | None = None
    photo: str = ""
    problem: str = ""

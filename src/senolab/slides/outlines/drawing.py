"""What a file of outlines holds, whichever program wrote it."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from senolab.slides.geometry.shapes import Area


class BedFrame(StrEnum):
    """What the coordinates of an outline count."""

    SCAN = "scan"
    """Pixels from the corner of the scanned area, as in QuPath and HALO."""
    GLASS = "glass"
    """Pixels from the corner of the whole image, as in OpenSlide and ASAP."""
    STORED = "stored"
    """Pixels as the file stores them, before its orientation tag turns them."""
    SLIDE = "slide"
    """The slide's pixels as senolab shows them, whatever size or resolution the outline records."""


@dataclass(frozen=True, eq=False)
class DrawnOutline:
    """One drawn object. A point, an open line or a detection has an empty area."""

    area: Area
    name: str = ""
    group: str = ""
    """Its class in QuPath, group in ASAP, layer in ImageScope and HALO, description in Sedeen or
    title in NDP.view."""
    parents: tuple[str, ...] = ()
    """The groups that its group belongs to."""
    stroke: np.ndarray | None = None
    """The points of a line that may be one part of an outline."""
    remark: str = ""
    """What to tell the user about how it was read, if it is used."""
    is_hole: bool = False
    """Drawn with a negative pen, where its own layer has nothing to cut it from."""


@dataclass(frozen=True)
class Drawing:
    outlines: list[DrawnOutline]
    frame: BedFrame
    """The frame that its program usually counts in."""
    mpp: float | None = None
    """The resolution of the image that it was drawn on, where it records that."""
    size_px: tuple[float, float] | None = None
    is_in_um: bool = False
    """Hamamatsu's outlines count from the centre of the glass, and not in pixels."""
    notes: tuple[str, ...] = ()

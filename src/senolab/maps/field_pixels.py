"""Reading the pixels of a field."""

import numpy as np

from senolab.models.scores import FIELD_UM
from senolab.slides.slide import Slide


def read_field(
    slide: Slide, column: float, row: float, field_px: int, mpp: float, margin_px: int = 0
) -> np.ndarray:
    """One field of the grid at the resolution `mpp`, with `margin_px` of its surroundings."""
    side_px = round(FIELD_UM / mpp)
    reach = round(margin_px * field_px / side_px)
    left, top, span = (
        round(float(column) * field_px) - reach,
        round(float(row) * field_px) - reach,
        field_px + 2 * reach,
    )
    return slide.read((left, top, left + span, top + span), *[side_px + 2 * margin_px] * 2)

"""Where the epithelium lies in an image that has only a label: another model's guess.

For users' images that is a starter: a tissue model would pass on what it misses.
"""

import numpy as np

from senolab.images.pictures import rescale
from senolab.models.model import Model
from senolab.models.scores import Field, Layer
from senolab.store.cache import cached, content_key

GUIDE = "starter-fast"
_STARTER_POWER = 0.55
"""The starters learned from dots on nuclei, and give solid epithelium about two thirds."""
_MAPPER_POWER = 0.75
"""A mapper that guides must err towards more, or each generation would map more thinly."""


def guess_epithelium(guide: Model, rgb: np.ndarray, mpp: float) -> np.ndarray:
    """A coarse map over the whole image, of shares from 0 to 1."""

    def compute() -> np.ndarray:
        field = Field(rescale(rgb, mpp / guide.mpp))
        answer = guide.prepare().answer([field], None)[0]
        if answer.classes:
            epithelium_percent = answer.classes.maps_percent[: Layer.UNCERTAIN].sum(axis=0)
            return np.clip(epithelium_percent / 100, 0, 1) ** _MAPPER_POWER
        assert answer.map_percent is not None
        return np.clip(answer.map_percent / 100, 0, 1) ** _STARTER_POWER

    return cached(content_key("epithelium", guide.fingerprint, mpp, rgb), compute)

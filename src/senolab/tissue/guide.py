"""Where the epithelium lies in an image that has only a label: the starter's guess.

A tissue model would be no better a guide: it would teach its successor to miss what it misses.
"""

import numpy as np

from senolab.images.pictures import rescale
from senolab.models.model import Model
from senolab.models.scores import Field
from senolab.store.cache import cached, content_key

GUIDE = "starter-fast"
_STARTER_POWER = 0.55
"""The starters learned from dots on nuclei, and give solid epithelium about two thirds."""


def guess_epithelium(guide: Model, rgb: np.ndarray, mpp: float) -> np.ndarray:
    """A coarse map over the whole image, of shares from 0 to 1."""

    def compute() -> np.ndarray:
        field = Field(rescale(rgb, mpp / guide.mpp))
        answer = guide.prepare().answer([field], None)[0]
        assert answer.map_percent is not None
        return np.clip(answer.map_percent / 100, 0, 1) ** _STARTER_POWER

    return cached(content_key("epithelium", guide.fingerprint, mpp, rgb), compute)

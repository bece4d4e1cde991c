"""Ways to take a laboratory's staining out of an image."""

import numpy as np
from PIL import Image

from senolab.features.stains import (
    OPTICAL_DENSITY,
    Stains,
    estimate_stains,
    recolour,
    stain_matrix,
    tissue_density,
)

_DARKEST_DENSITY = 1.4
_GAIN_RANGE = (0.5, 1.6)


def macenko(rgb: np.ndarray, target: Stains, slide: Stains | None) -> np.ndarray:
    """A field of a slide takes the slide's stains, so that scar is not stretched into nuclei."""
    return recolour(rgb, stain_matrix(slide or estimate_stains(rgb, target), target))


def depth(rgb: np.ndarray, target: Stains, slide: Stains | None) -> np.ndarray:
    """Bring the darkest tissue to one optical density, and leave the hues alone."""
    density = tissue_density(rgb).mean(axis=1)
    if not len(density):
        return rgb
    place = int(0.99 * len(density))
    gain = np.clip(_DARKEST_DENSITY / np.partition(density, place)[place], *_GAIN_RANGE)
    lookup = (256 * np.exp(-gain * OPTICAL_DENSITY) - 0.5).clip(0).astype(int).tolist()
    # Pillow looks bytes up several times faster than NumPy does.
    flat = Image.fromarray(np.ascontiguousarray(rgb).reshape(len(rgb), -1))
    return np.asarray(flat.point(lookup)).reshape(rgb.shape)


NORMALISATIONS = {"macenko": macenko, "depth": depth}

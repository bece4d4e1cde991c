"""Macenko's stain estimate (ISBI 2009), made safe for glass, fat and eosin-only scar."""

from dataclasses import dataclass

import numpy as np

OPTICAL_DENSITY = -np.log(np.arange(1, 257, dtype=np.float32) / 256)
"""The optical density of each 8-bit value."""
TISSUE_DENSITY = 0.15
_SAMPLE_PX = 12_000
_FEWEST_TISSUE_PX = 100
_STRENGTH_RANGE = (0.4, 2.0)


@dataclass(frozen=True)
class Stains:
    """Each stain's colour, as a unit vector of optical density, and its 99th percentile."""

    haematoxylin: tuple[float, ...]
    eosin: tuple[float, ...]
    strengths: tuple[float, ...]

    @property
    def vectors(self) -> np.ndarray:
        return np.array([self.haematoxylin, self.eosin])


REFERENCE = Stains((0.5626, 0.7201, 0.4062), (0.2159, 0.8012, 0.5581), (1.9705, 1.0308))
"""The target in common use with Macenko's method. It is fixed, so no fold can leak through it."""


def tissue_density(rgb: np.ndarray) -> np.ndarray:
    """The optical density of an even sample of the pixels that are not glass."""
    pixels = rgb.reshape(-1, 3)
    # An odd step keeps the sample from falling into a few columns.
    density = OPTICAL_DENSITY[pixels[:: len(pixels) // _SAMPLE_PX | 1]]
    return density[density.sum(axis=1) > 3 * TISSUE_DENSITY]


def estimate_stains(rgb: np.ndarray, fallback: Stains = REFERENCE) -> Stains:
    """Estimate the stains of any pixels. What they do not show is taken from `fallback`."""
    density = tissue_density(rgb).astype(float)
    if len(density) < _FEWEST_TISSUE_PX:
        return fallback
    vectors = _extreme_colours(density)
    # With one stain alone both extremes are that stain. Fading to the fallback, rather than
    # switching, keeps two near-identical images from getting different answers.
    trust = np.clip((_angle_degrees(*vectors) - 3) / 5, 0, 1)
    # Haematoxylin absorbs red; an extreme that does not is a darker eosin, or blood.
    trust *= np.clip((vectors[0, 0] / vectors[0, 1] - 0.45) / 0.15, 0, 1)
    vectors = _unit(trust * vectors + (1 - trust) * fallback.vectors)
    found = np.percentile(density @ np.linalg.pinv(vectors), 99, axis=0)
    # Bounded, so that a trace of a stain is never amplified into nuclei.
    bounded = np.clip(found, *np.outer(_STRENGTH_RANGE, REFERENCE.strengths))
    strengths = trust * bounded + (1 - trust) * np.array(fallback.strengths)
    return Stains(*(tuple(np.round(row, 5).tolist()) for row in (*vectors, strengths)))


def _extreme_colours(density: np.ndarray) -> np.ndarray:
    """The two outermost colours in the pixels' main plane, haematoxylin first."""
    axes = np.linalg.eigh(density.T @ density)[1]
    along, across = axes[:, 2] * np.sign(axes[:, 2].sum()), axes[:, 1]
    angles = np.percentile(np.arctan2(density @ across, density @ along), [1, 99])
    ends = _unit(np.maximum(np.outer(np.cos(angles), along) + np.outer(np.sin(angles), across), 0))
    return ends if ends[0, 0] >= ends[1, 0] else ends[::-1]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def _angle_degrees(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.degrees(np.arccos(np.clip(first @ second, -1, 1))))


def stain_matrix(source: Stains, target: Stains) -> np.ndarray:
    """The matrix that turns rows of optical density in one staining into the other."""
    gains = np.divide(target.strengths, source.strengths)
    return ((np.linalg.pinv(source.vectors) * gains) @ target.vectors).astype(np.float32)


def recolour(rgb: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply a stain matrix to an image."""
    light = OPTICAL_DENSITY.take(rgb.reshape(-1, 3)) @ -matrix
    np.exp(np.minimum(light, 0, out=light), out=light)
    light *= 256
    light -= 0.5
    return light.astype(np.uint8).reshape(rgb.shape)

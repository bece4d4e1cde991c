"""Laying one tile's pixels over another's: the sparse disease that no source of ours shows."""

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from senolab.features.stains import OPTICAL_DENSITY
from senolab.tissue.classes import CARCINOMA, Classes
from senolab.tissue.training_tiles import Plane

_NUCLEUS_SIGMA_PX, _NUCLEUS_SPACING_PX = 2.5, 9
_CELL_RADIUS_PX, _SHRINKAGE = (6.0, 9.0), (0.9, 1.35)
_RETRACTED_SHARE, _MOST_DEEPENING = 0.4, 2.0
_LEAST_GUESS, _STROMA_GUESS = 150, 60


def paste_nests(pixels: np.ndarray, donor: np.ndarray, rng: np.random.Generator) -> None:
    span_px = len(pixels)
    cells = int(rng.integers(span_px // 30, span_px // 12))
    noise = Image.fromarray(rng.normal(size=(cells, cells)).astype(np.float32))
    height = np.asarray(noise.resize((span_px, span_px), Image.Resampling.BICUBIC))
    opacity = np.clip((height - rng.uniform(0.7, 1.6)) * 5 + 0.5, 0, 1)
    _blend(pixels, donor, opacity * _is_plain(donor))


def paste_cells(pixels: np.ndarray, donor: np.ndarray, rng: np.random.Generator) -> None:
    """The donor's cells, singly and in files, as in lobular carcinoma."""
    nuclei = _nuclei(donor)
    if not len(nuclei):
        return
    span_px, radius_px = len(pixels), rng.uniform(*_CELL_RADIUS_PX)
    centres = _files_of_cells(span_px, 1.8 * radius_px, rng)
    grid = np.moveaxis(np.indices((span_px, span_px)), 0, -1)
    distance_px, cell = KDTree(centres).query(grid)
    nucleus = rng.choice(nuclei, len(centres))[cell]
    source = np.rint(nucleus + (grid - centres[cell]) * rng.uniform(*_SHRINKAGE)).astype(int)
    cells = donor[tuple(np.moveaxis(source.clip(0, span_px - 1), -1, 0))]
    cells[..., Plane.CLASSES] = donor[(*nucleus.T, Plane.CLASSES)].T
    cells[..., Plane.GUESS] = cells[..., Plane.TRUST] = 255
    if rng.random() < _RETRACTED_SHARE:
        # Loose cells often shrink from the stroma, and leave a pale ring.
        ring = np.clip(distance_px - 0.6 * radius_px, 0, 1) * rng.uniform(0.3, 0.8)
        cells[..., :3] = cells[..., :3] + ring[..., None] * (245.0 - cells[..., :3])
    _blend(pixels, cells, np.clip((radius_px - distance_px) / 3 + 0.5, 0, 1), 0.1)


def _nuclei(donor: np.ndarray) -> np.ndarray:
    red = ndimage.gaussian_filter(donor[..., 0].astype(np.float32), _NUCLEUS_SIGMA_PX)
    is_nucleus = red == ndimage.minimum_filter(red, _NUCLEUS_SPACING_PX)
    is_nucleus &= (red < np.percentile(red, 25)) & _is_plain(donor)
    is_none = donor[..., Plane.CLASSES] == Classes.NONE
    is_carcinoma = is_nucleus & ~is_none & (donor[..., Plane.GUESS] >= _LEAST_GUESS)
    return np.argwhere(is_carcinoma if is_carcinoma.any() else is_nucleus & is_none)


def _files_of_cells(span_px: int, spacing_px: float, rng: np.random.Generator) -> np.ndarray:
    """The centres of cells in short rows that run about the same way."""
    files = 1 + int(rng.uniform(0.01, 0.15) * (span_px / spacing_px) ** 2)
    bearing, centres = rng.uniform(0, np.pi), []
    for _ in range(files):
        angles = rng.normal(bearing, 0.5, rng.geometric(0.4))
        steps = spacing_px * np.column_stack([np.sin(angles), np.cos(angles)])
        centres.append(rng.uniform(0, span_px, 2) + steps.cumsum(axis=0))
    return np.concatenate(centres)


def take_hue(pixels: np.ndarray, other: np.ndarray, share: float) -> None:
    """Move towards the other's colour but not its darkness, so that colour betrays no source."""
    own, wanted = (
        OPTICAL_DENSITY.take(x[::4, ::4, :3]).mean(axis=(0, 1)) + 0.02 for x in (pixels, other)
    )
    gains = (wanted / wanted.sum() / (own / own.sum())) ** share
    for channel, gain in enumerate(gains):
        table = np.clip(256 * np.exp(-gain * OPTICAL_DENSITY) - 0.5, 0, 255).astype(np.uint8)
        pixels[..., channel] = table[pixels[..., channel]]


def take_darkness(pixels: np.ndarray, other: np.ndarray, share: float) -> None:
    """Stain as deeply as the other is, or a deep stain would mean whatever its sources show."""
    own, wanted = (
        np.percentile(OPTICAL_DENSITY.take(x[::4, ::4, 1]), 90) + 0.1 for x in (pixels, other)
    )
    gain = np.clip(wanted / own, 1 / _MOST_DEEPENING, _MOST_DEEPENING) ** share
    table = np.clip(256 * np.exp(-gain * OPTICAL_DENSITY) - 0.5, 0, 255).astype(np.uint8)
    pixels[..., :3] = table[pixels[..., :3]]


def _is_plain(donor: np.ndarray) -> np.ndarray:
    return np.isin(donor[..., Plane.CLASSES], [Classes.NONE, Classes.INVASIVE, CARCINOMA])


def _blend(pixels: np.ndarray, donor: np.ndarray, opacity: np.ndarray, least: float = 0.5) -> None:
    """Only over stroma: carcinoma inside a benign gland would teach nothing true."""
    is_stroma = pixels[..., Plane.CLASSES] == Classes.NONE
    opacity = opacity * (is_stroma | (pixels[..., Plane.GUESS] < _STROMA_GUESS))
    change = donor[..., :3].astype(np.float32) - pixels[..., :3]
    pixels[..., :3] = pixels[..., :3] + opacity[..., None] * change
    pixels[opacity > least, 3:] = donor[opacity > least, 3:]

"""The breast in a mammogram, in one frame: fixed pixels, and the chest wall on the left."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image
from scipy import ndimage

from senolab.errors import InputError

GRID_MM = 0.4
PLAUSIBLE_SIDE_MM = (10, 600)

_TISSUE_LEVEL = 0.08
"""The skin line is this far from the background's grey towards that of dense tissue."""
_ROUNDED_MM = 20
"""A compressed breast thins out within this distance of its skin."""
_COARSE = 4


@dataclass(frozen=True, eq=False)
class Breast:
    """Arrays on a grid of `GRID_MM`. Points on it are rows of (row, column).

    `tissue` is 0 for the background and 1 for dense tissue. `level` is the same without the fall
    in thickness towards the skin, so that the breast's edge does not look like a mass's.
    """

    tissue: np.ndarray
    level: np.ndarray
    mask: np.ndarray
    skin_mm: np.ndarray
    nipple: np.ndarray
    mirrored: bool
    size_px: np.ndarray
    grid_shape: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray, pixel_mm: tuple[float, float], name: object) -> Self:
        size_px = np.array(pixels.shape[::-1])
        grid = _on_grid(pixels, size_px * pixel_mm, name)
        background, dense = np.quantile(grid, [0.05, 0.99])
        span = (dense - background) or (grid.max() - background) or 1
        tissue = ((grid - background) / span).astype(np.float32)
        mask = _largest_part(tissue, name)
        if mirrored := _faces_left(mask, tissue):
            tissue, mask = tissue[:, ::-1], mask[:, ::-1]
        # Behind the chest wall and past the image's edge lies more of the patient, and no skin.
        inside = mask | (np.arange(mask.shape[1]) < _chest_column(mask))
        inside |= np.maximum.accumulate(inside[:, ::-1], axis=1)[:, ::-1]
        width = min(mask.shape[1], np.flatnonzero(mask.any(axis=0))[-1] + round(8 / GRID_MM))
        tissue, mask, inside = tissue[:, :width], mask[:, :width], inside[:, :width]
        padded = np.pad(inside, ((0, 0), (0, 1)))
        skin_mm = (ndimage.distance_transform_edt(padded)[:, :-1] * GRID_MM).astype(np.float32)
        level = _levelled(tissue, mask, skin_mm)
        shape = np.array(grid.shape)
        return cls(tissue, level, mask, skin_mm, _nipple(mask), mirrored, size_px, shape)

    @property
    def chest(self) -> int:
        return _chest_column(self.mask)

    def to_grid(self, xy_px: np.ndarray) -> np.ndarray:
        points = ((xy_px + 0.5) / self.size_px)[:, ::-1] * self.grid_shape - 0.5
        return self._mirror(points)

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        return ((self._mirror(points) + 0.5) / self.grid_shape)[:, ::-1] * self.size_px - 0.5

    def _mirror(self, points: np.ndarray) -> np.ndarray:
        return points * [1, -1] + [0, self.grid_shape[1] - 1] if self.mirrored else points


def smooth(image: np.ndarray, sigma_mm: float) -> np.ndarray:
    """A Gaussian blur. A wide one is taken on a coarser grid, which is many times as quick."""
    sigma = sigma_mm / GRID_MM
    if sigma < 1.5 * _COARSE:
        return ndimage.gaussian_filter(image, sigma, mode="nearest", truncate=3)
    picture = Image.fromarray(np.ascontiguousarray(image, np.float32))
    coarse = ndimage.gaussian_filter(picture.reduce(_COARSE), sigma / _COARSE, mode="nearest")
    box = (0, 0, picture.width / _COARSE, picture.height / _COARSE)
    return np.asarray(Image.fromarray(coarse).resize(picture.size, Image.Resampling.BICUBIC, box))


def values_at(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Interpolate at points whose last axis is (row, column)."""
    return ndimage.map_coordinates(image, np.moveaxis(points, -1, 0), order=1, mode="nearest")


def _on_grid(pixels: np.ndarray, size_mm: np.ndarray, name: object) -> np.ndarray:
    if not PLAUSIBLE_SIDE_MM[0] <= size_mm.min() <= size_mm.max() <= PLAUSIBLE_SIDE_MM[1]:
        raise InputError(
            f"{name} would measure {size_mm[0]:.0f} × {size_mm[1]:.0f} mm, which no mammogram "
            "does. Give the true size of its pixels with --pixel-mm."
        )
    width, height = np.round(size_mm / GRID_MM).astype(int).tolist()
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.HAMMING))


def _has_white_background(tissue: np.ndarray) -> bool:
    border = np.concatenate([tissue[0], tissue[-1], tissue[:, 0], tissue[:, -1]])
    if (border > 0.9).mean() > 0.6 and (tissue > 0.9).mean() > 0.25:
        return True
    # However closely a breast is cropped, the corners hold air or its thin edge.
    height, width = tissue.shape
    rows, columns = ((slice(side // 12), slice(-(side // 12), None)) for side in tissue.shape)
    corners = np.mean([np.median(tissue[row, column]) for row in rows for column in columns])
    middle = np.median(tissue[height // 4 : -height // 4, width // 4 : -width // 4])
    # A film's corners may be clear, but then its air is still even and black.
    coarse = tissue[::2, ::2]
    is_even = ndimage.morphological_gradient(coarse, 5) < 0.02
    white, black = (is_even & (coarse > 0.9)).mean(), (is_even & (coarse < 0.1)).mean()
    has_bright_corners = corners > middle + 0.1 and black <= white + 0.01
    # A narrow window makes a breast even and white too, but then the middle is bright.
    has_white_air = white > max(0.1, 2 * black) and middle < coarse.mean()
    return bool(has_bright_corners or has_white_air)


def _largest_part(tissue: np.ndarray, name: object) -> np.ndarray:
    """Labels and markers are left out, also where a thin line joins them to the breast."""
    if _has_white_background(tissue):
        raise InputError(f"{name} has a white background. Invert it, so that tissue is bright.")
    solid = ndimage.minimum_filter(smooth(tissue, 1) > _TISSUE_LEVEL, 11)
    parts, count = ndimage.label(solid)
    if not count:  # a crop from within a breast has no background to tell it from
        return np.ones(tissue.shape, bool)
    largest = parts == np.bincount(parts.ravel())[1:].argmax() + 1
    return ndimage.maximum_filter(largest, 11)


def _faces_left(mask: np.ndarray, tissue: np.ndarray) -> bool:
    """A breast is tallest and thickest at the chest wall."""
    columns = np.flatnonzero(mask.any(axis=0))
    weights = (mask * tissue).sum(axis=0)[columns]
    return bool(np.average(columns, weights=weights) > columns.mean())


def _chest_column(mask: np.ndarray) -> int:
    heights = mask.sum(axis=0)
    return int((heights >= heights.max() / 2).argmax())


def _nipple(mask: np.ndarray) -> np.ndarray:
    """The skin's farthest point from the chest wall. The image's ends may hold arm or belly."""
    reach = np.where(mask.any(axis=1), mask.shape[1] - mask[:, ::-1].argmax(axis=1), 0)
    reach, margin = ndimage.gaussian_filter1d(reach.astype(float), 4 / GRID_MM), len(mask) // 8
    row = margin + reach[margin:-margin].argmax()
    return np.array([row, reach[row]])


def _levelled(tissue: np.ndarray, mask: np.ndarray, skin_mm: np.ndarray) -> np.ndarray:
    band = skin_mm[mask].astype(int)
    counts = np.bincount(band)
    known = np.flatnonzero(counts)
    means = np.bincount(band, tissue[mask])[known] / counts[known]
    # Thickness only grows inwards, up to the compression plate. A kink would draw a false line.
    distances_mm = np.arange(0, 2 * _ROUNDED_MM, 0.25)
    rising = np.interp(
        distances_mm.clip(max=_ROUNDED_MM), known + 0.5, np.maximum.accumulate(means)
    )
    thickness = ndimage.gaussian_filter1d(rising, 3 / 0.25, mode="nearest")
    level = (tissue - np.interp(skin_mm, distances_mm, thickness)).astype(np.float32)
    # Outside, the breast's own values go on, so that no filter sees an edge there.
    core = ndimage.minimum_filter(mask, 9)
    nearest = ndimage.distance_transform_edt(~core, return_distances=False, return_indices=True)
    return np.where(core, level, smooth(level[tuple(nearest)], 3))

"""All features of the marks in one breast: morphology, location and asymmetry."""

import numpy as np
from scipy import ndimage

from senolab.mammograms.breast import GRID_MM, Breast, smooth, values_at
from senolab.mammograms.morphology import RADII_MM, Features, Morphology, blobness

_MARKS_AT_ONCE = 128
_SEARCH_MM = 10
"""Two breasts are never placed alike, so the other is searched this far around the same place."""
_COMPARED_MM = (5, 8, 12)


def mark_features(breast: Breast, other: Breast | None, points: np.ndarray) -> Features:
    """A column for each feature, always the same ones. Those of no `other` breast are NaN."""
    morphology = Morphology(breast)
    starts = range(0, len(points), _MARKS_AT_ONCE)
    parts = [morphology.describe(points[start : start + _MARKS_AT_ONCE]) for start in starts]
    features = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    blobs = {radius: blobness(breast.level, radius) for radius in RADII_MM}
    for radius, blob in blobs.items():
        here = values_at(blob, points)
        features[f"blob_{radius}mm"] = here
        features[f"blob_in_breast_{radius}mm"] = here / (blob[breast.mask].std() + 1e-6)
    return features | _location(breast, points) | _asymmetry(breast, other, points, blobs)


def matching_points(breast: Breast, other: Breast, points: np.ndarray) -> np.ndarray:
    """As far above the nipple, and at the same share of the way from chest wall to skin."""
    scale = (other.nipple[1] - other.chest) / max(breast.nipple[1] - breast.chest, 1)
    rows = other.nipple[0] + (points[:, 0] - breast.nipple[0]) * np.sqrt(np.clip(scale, 0.5, 2))
    share = (points[:, 1] - breast.chest) / _depth_of_rows(breast, points[:, 0])
    return np.column_stack([rows, other.chest + share * _depth_of_rows(other, rows)])


def _depth_of_rows(breast: Breast, rows: np.ndarray) -> np.ndarray:
    depths = np.maximum((breast.skin_mm > 0).sum(axis=1) - breast.chest, 1)
    return np.interp(rows, np.arange(len(depths)), ndimage.gaussian_filter1d(depths * 1.0, 5))


def _location(breast: Breast, points: np.ndarray) -> Features:
    from_nipple_mm = (points - breast.nipple) * GRID_MM
    chest_mm = (points[:, 1] - breast.chest) * GRID_MM
    tissue = smooth(breast.tissue, 2)
    greys, grey = np.sort(tissue[breast.mask][::7]), values_at(tissue, points)
    return {
        "skin_mm": values_at(breast.skin_mm, points),
        "chest_wall_mm": chest_mm,
        "nipple_mm": np.hypot(*from_nipple_mm.T),
        "above_nipple_mm": -from_nipple_mm[:, 0],
        "depth_share": (points[:, 1] - breast.chest) / _depth_of_rows(breast, points[:, 0]),
        # Small in the pectoral muscle, which fills that corner of an oblique view.
        "upper_corner_mm": chest_mm + points[:, 0] * GRID_MM / 2,
        "image_edge_mm": np.minimum(points[:, 0], len(tissue) - 1 - points[:, 0]) * GRID_MM,
        "density": grey,
        "density_rank": np.searchsorted(greys, grey) / len(greys),
        "density_levelled": values_at(smooth(breast.level, 2), points),
        "density_around": values_at(smooth(breast.level, 15), points),
    }


def _asymmetry(
    breast: Breast, other: Breast | None, points: np.ndarray, blobs: dict[int, np.ndarray]
) -> Features:
    features = {}
    for radius in _COMPARED_MM:
        denser = rounder = np.full(len(points), np.nan)
        if other is not None:
            there = matching_points(breast, other, points)
            denser = values_at(smooth(breast.level, radius / 2), points)
            denser = denser - _highest_near(smooth(other.level, radius / 2), there)
            rounder = values_at(blobs[radius], points)
            rounder = rounder - _highest_near(blobness(other.level, radius), there)
        features[f"denser_than_other_{radius}mm"] = denser
        features[f"rounder_than_other_{radius}mm"] = rounder
    return features


def _highest_near(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    steps = np.linspace(-_SEARCH_MM, _SEARCH_MM, 11)
    offsets = np.array([(y, x) for y in steps for x in steps if np.hypot(y, x) <= _SEARCH_MM])
    return values_at(image, points[:, None] + offsets / GRID_MM).max(axis=1)

"""Generated slides whose cellularity is known at every pixel, for the demo and for tests."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import ArrayLike

from senolab.images.pictures import resize
from senolab.models.scores import FIELD_UM
from senolab.phantoms.patches import Phantom, draw_phantom
from senolab.phantoms.pyramid import GLASS, write_pyramid
from senolab.slides.geometry.shapes import Area
from senolab.slides.geometry.tiling import square
from senolab.store.files import PathLike

_TRUTH_PX = 64


@dataclass(frozen=True, eq=False)
class PhantomSlide:
    """A slide's file, and the share of tumour in each square of 4 µm."""

    path: Path
    field_px: int
    tumour: np.ndarray

    def cellularity_percent(self, bed: Area) -> float:
        """The true mean over an area in slide pixels."""
        y, x = (np.indices(self.tumour.shape) + 0.5) * self.field_px / _TRUTH_PX
        return float(100 * self.tumour[shapely.contains_xy(bed, x, y)].mean())


@lru_cache(maxsize=64)
def _phantom(percent: float, seed: int, patient: int) -> Phantom:
    return draw_phantom(percent, seed, patient=patient)


def write_phantom_slide(
    path: PathLike,
    percent: ArrayLike,
    *,
    seed: int = 0,
    patient: int = 100,
    mpp: float = 0.5,
    offset_px: tuple[int, int] | None = None,
    tissue: Area | None = None,
    variants: int = 3,
) -> PhantomSlide:
    """Write a slide with a field for each value of the grid `percent`; NaN is glass.

    `mpp` is 0.5 or 0.25. Outside `tissue` there is glass. Each value is drawn in `variants` ways,
    which are then turned and reused.
    """
    grid = np.asarray(percent, float)
    field_px = round(FIELD_UM / mpp)
    rng = np.random.default_rng(seed)
    tumour = np.zeros(np.multiply(grid.shape, _TRUTH_PX), np.float32)

    @cache
    def drawn(value: float, variant: int, turns: int) -> tuple[np.ndarray, np.ndarray]:
        phantom = _phantom(value, 1000 * seed + 50 * variant + int(value), patient)
        rgb = resize(np.ascontiguousarray(np.rot90(phantom.rgb, turns)), field_px, field_px)
        blocks = np.rot90(phantom.mask, turns).reshape(_TRUTH_PX, 8, _TRUTH_PX, 8)
        return rgb, blocks.mean(axis=(1, 3))

    def field_at(column: int, row: int) -> np.ndarray | None:
        left, top = column * field_px, row * field_px
        field = square(column, row, field_px)
        if np.isnan(grid[row, column]) or (tissue is not None and not tissue.intersects(field)):
            return None
        rgb, truth = drawn(grid[row, column], int(rng.integers(variants)), int(rng.integers(4)))
        if tissue is not None and not tissue.covers(field):
            steps = (np.arange(_TRUTH_PX) + 0.5) * field_px / _TRUTH_PX
            kept = shapely.contains_xy(tissue, left + steps[None, :], top + steps[:, None])
            pixels = kept.repeat(field_px // _TRUTH_PX, 0).repeat(field_px // _TRUTH_PX, 1)
            rgb, truth = np.where(pixels[..., None], rgb, np.uint8(GLASS)), truth * kept
        tumour[row * _TRUTH_PX :, column * _TRUTH_PX :][:_TRUTH_PX, :_TRUTH_PX] = truth
        return rgb

    rows, columns = grid.shape
    write_pyramid(path, field_at, columns, rows, mpp=mpp, field_px=field_px, offset_px=offset_px)
    return PhantomSlide(Path(path), field_px, tumour)

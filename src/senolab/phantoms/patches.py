"""Generated H&E-like patches of known cellularity, for the demo and for tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from senolab.phantoms.drawing import draw_ellipse, smooth_noise, stained
from senolab.store.files import replacing
from senolab.tables.writer import write_table

_DPI = (50_800, 50_800)
"""0.5 µm/px."""


@dataclass(frozen=True, eq=False)
class Phantom:
    """A patch at 0.5 µm/px, its tumour mask, and its nuclei as (x, y, class)."""

    rgb: np.ndarray
    mask: np.ndarray
    nuclei: list[tuple[int, int, str]]

    @property
    def cellularity_percent(self) -> float:
        return float(100 * self.mask.mean())


def draw_phantom(
    cellularity_percent: float, seed: int, *, patient: int = 0, size_px: int = 512
) -> Phantom:
    """Draw nests of tumour cells in stroma with lymphocytes. `patient` picks the stain."""
    rng = np.random.default_rng([seed, patient])
    nests = smooth_noise(rng, size_px, 70, 70)
    mask = nests > np.percentile(nests, 100 - cellularity_percent)
    fibres = smooth_noise(rng, size_px, *rng.permutation([4, 30]))
    grain = smooth_noise(rng, size_px, 2, 2)
    layer = Image.new("F", (size_px, size_px))
    nuclei = _draw_nuclei(ImageDraw.Draw(layer), mask, rng)
    chromatin = np.asarray(layer)
    haematoxylin = np.where(chromatin > 0, chromatin * (1 + 0.15 * grain), 0.05 + 0.25 * mask)
    eosin = np.where(mask, 0.45 + 0.05 * grain, 0.55 + 0.2 * fibres) * np.where(chromatin, 0.3, 1)
    amounts = ndimage.gaussian_filter(np.dstack([haematoxylin, eosin]), (0.7, 0.7, 0))
    return Phantom(stained(amounts, np.random.default_rng(patient)), mask, nuclei)


def _draw_nuclei(
    pen: ImageDraw.ImageDraw, mask: np.ndarray, rng: np.random.Generator
) -> list[tuple[int, int, str]]:
    size_px, nuclei = len(mask), []
    lattice = np.mgrid[10:size_px:21, 10:size_px:21].reshape(2, -1).T
    for x, y in np.clip(lattice + rng.integers(-3, 4, lattice.shape), 0, size_px - 1).tolist():
        if mask[y, x]:
            draw_ellipse(pen, x, y, rng.uniform(7, 9), rng.uniform(6, 7), rng.uniform(0, 3), 1.1)
            nuclei.append((x, y, "malignant"))
    infiltrate = rng.choice([20, 60, 350])
    kinds = [("stromal", 70, 9, 2.2, 1.2), ("lymphocyte", infiltrate, 4.8, 4.5, 1.9)]
    for kind, count, long_px, short_px, darkness in kinds:
        for x, y in rng.integers(size_px, size=(int(count * (size_px / 512) ** 2), 2)).tolist():
            if not mask[y, x]:
                draw_ellipse(pen, x, y, long_px, short_px, rng.uniform(0, 3), darkness)
                nuclei.append((x, y, kind))
    return nuclei


def write_phantoms(
    folder: Path, patients: range, patches_each: int, seed: int = 0, size_px: int = 512
) -> Path:
    """Write `images/`, `masks/`, `points.csv` and `labels.csv`; return the last one's path."""
    labels, points = [], []
    for patient in patients:
        rng = np.random.default_rng([seed, patient])
        for patch in range(patches_each):
            percent = 0 if (patient + patch) % 4 == 0 else 100 * rng.beta(0.7, 0.9)
            phantom = draw_phantom(percent, seed * 1000 + patch, patient=patient, size_px=size_px)
            name = f"phantom{patient}_{patch}.png"
            for kind, pixels in (("images", phantom.rgb), ("masks", phantom.mask)):
                with replacing(folder / kind / name) as draft:
                    Image.fromarray(pixels).save(draft, compress_level=1, dpi=_DPI)
            truth = round(phantom.cellularity_percent, 2)
            labels.append([f"images/{name}", truth, f"phantom{patient}", f"lab{patient % 3}"])
            points += [[f"images/{name}", *nucleus] for nucleus in phantom.nuclei]
    write_table(folder / "points.csv", ["image", "x", "y", "class"], points)
    write_table(folder / "labels.csv", ["image", "cellularity_percent", "patient", "site"], labels)
    return folder / "labels.csv"

"""The slides that OpenSlide reads."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import openslide

from senolab.errors import InputError
from senolab.slides.readers.levels import Level, true_downsamples
from senolab.slides.readers.slide_file import (
    SlideFile,
    damaged,
    not_a_dicom_slide,
    on_white,
    unsupported,
)

_SCALED_BY_SIZE = ("aperio", "dicom")
"""For these, OpenSlide takes a level's scale from its size."""
_UNSUPPORTED = re.compile(
    r"supported|can't handle|unexpected (\w+ )?image|main image|dissimilar", re.I
)
_NOT_A_DICOM_SLIDE = re.compile(r"image flavor|SOP class|WSI", re.I)


class ScannerFile(SlideFile):
    """A scanner's file is cut to the area that was scanned, as QuPath cuts it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._slide = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            raise _refusal(path, error) from error
        about = dict(self._slide.properties)
        self.vendor = about["openslide.vendor"]
        self.mpp = tuple(float(about.get(f"openslide.mpp-{axis}", 0)) for axis in "xy")
        self.centre_offset_um = _centre_offset_um(about)
        self._apply_bounds(about)
        self._own_downsamples: tuple[float, ...] = self._slide.level_downsamples
        # A copy that was cut short lacks its last tiles. Find that out now, not an hour in.
        for index, downsample in enumerate(self._own_downsamples):
            right, bottom = np.add(self.offset_px, self.size_px) / downsample
            self._read_level(index, max(0, round(right) - 8), max(0, round(bottom) - 8), (8, 8))
        usable = dict(enumerate(self._own_downsamples))
        if self.vendor in _SCALED_BY_SIZE:
            usable = true_downsamples(self._levels(about), self._read_level)
        self._indices, self.downsamples = tuple(usable), tuple(usable.values())

    def _apply_bounds(self, about: Mapping[str, str]) -> None:
        width, height = self._slide.dimensions
        corner = int(about.get("openslide.bounds-x", 0)), int(about.get("openslide.bounds-y", 0))
        self.offset_px, self.glass_size_px = corner, (width, height)
        self.size_px = (
            int(about.get("openslide.bounds-width", width)),
            int(about.get("openslide.bounds-height", height)),
        )

    def _levels(self, about: Mapping[str, str]) -> list[Level]:
        levels = []
        for index, size_px in enumerate(self._slide.level_dimensions):
            key = f"openslide.level[{index}].tile"
            tile_px = int(about.get(f"{key}-width", 0)), int(about.get(f"{key}-height", 0))
            levels.append(Level(size_px, tile_px))
        return levels

    def region(self, level: int, left: float, top: float, size: tuple[int, int]) -> np.ndarray:
        downsample = self.downsamples[level]
        # OpenSlide interpolates, and so blurs, unless the corner falls on a pixel of the level.
        x = round((left + self.offset_px[0]) / downsample)
        y = round((top + self.offset_px[1]) / downsample)
        return self._read_level(self._indices[level], x, y, size)

    def _read_level(self, index: int, x: int, y: int, size: tuple[int, int]) -> np.ndarray:
        downsample = self._own_downsamples[index]
        try:
            corner = round(x * downsample), round(y * downsample)
            return np.asarray(on_white(self._slide.read_region(corner, index, size)))
        except openslide.OpenSlideError as error:
            raise _refusal(self._path, error) from error

    def close(self) -> None:
        self._slide.close()


def _centre_offset_um(about: Mapping[str, str]) -> tuple[float, float] | None:
    x_nm, y_nm = (about.get(f"hamamatsu.{axis}OffsetFromSlideCentre") for axis in "XY")
    return (float(x_nm) / 1000, float(y_nm) / 1000) if x_nm and y_nm else None


def _refusal(path: Path, error: openslide.OpenSlideError) -> InputError:
    reason = str(error).replace(str(path), "")
    if _NOT_A_DICOM_SLIDE.search(reason):
        return not_a_dicom_slide(path)
    return unsupported(path, error) if _UNSUPPORTED.search(reason) else damaged(path, error)

"""Reads a mammogram from DICOM, PNG, TIFF, PGM or JPEG."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from senolab.errors import InputError
from senolab.images.pictures import read_pixels
from senolab.mammograms import dicom
from senolab.store.files import PathLike, check_readable


@dataclass(frozen=True, eq=False)
class Mammogram:
    """`pixels` has a row for each y, from the top, and runs from 0 to 1 with dense tissue bright.

    `pixel_mm` is a pixel's width and height, `side` L or R, and `view` as in CC or MLO. Only DICOM
    gives these; otherwise they are None or blank.
    """

    pixels: np.ndarray
    pixel_mm: tuple[float, float] | None
    side: str
    view: str


def read_mammogram(path: PathLike) -> Mammogram:
    """Read DICOM as a viewer shows it, or a PNG, TIFF, PGM or JPEG of 8 or 16 bits."""
    path, header = Path(path), read_header(path)
    pixels = dicom.read_dicom_pixels(path) if dicom.is_dicom_file(path) else read_pixels(path)
    if pixels.ndim == 3:  # grey that was saved as colour, or with opacity
        pixels = pixels[..., : 3 if pixels.shape[2] >= 3 else 1].mean(axis=2, dtype=np.float32)
    pixels = pixels.astype(np.float32)
    lowest, highest = pixels.min(), pixels.max()
    if not 0 < highest - lowest < np.inf:
        raise InputError(f"{path} is blank, or has pixels that are no numbers. Export it again.")
    pixels -= lowest
    pixels /= highest - lowest
    return Mammogram(pixels, header.pixel_mm, header.side, header.view)


def read_header(path: PathLike) -> dicom.Header:
    """Only DICOM has one. The resolution in any other kind of file is nearly always a screen's."""
    path = check_readable(path)
    return dicom.read_header(path) if dicom.is_dicom_file(path) else dicom.Header()

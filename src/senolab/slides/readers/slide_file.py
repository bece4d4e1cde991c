"""What every kind of slide file offers to the reader."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from PIL import Image

from senolab.errors import InputError
from senolab.images.tiff.picture import CONVERT

MAX_PLAIN_PX = 170_000_000
"""The most that is decoded in one piece."""
MAX_DEEP_PLAIN_PX = 36_000_000
"""The same for 16-bit images, which take several times the memory to convert."""


class SlideFile(ABC):
    """A slide's pixels as they are stored, before any orientation tag is applied."""

    vendor: str
    size_px: tuple[int, int]
    mpp: tuple[float, ...]
    """Across and down, or zeros where the file records none."""
    downsamples: tuple[float, ...] = (1.0,)
    orientation: int = 1
    offset_px: tuple[int, int] = (0, 0)
    """OpenSlide's position of slide pixel (0, 0)."""
    glass_size_px: tuple[int, int] | None = None
    """OpenSlide's size of a slide that is cut to its scanned area."""
    scan_corner_px: tuple[int, int] = (0, 0)
    """Where the tiles begin, in a TIFF that has none for its margins."""
    centre_offset_um: tuple[float, float] | None = None
    """From the centre of the glass to that of the scan, which Hamamatsu's files record."""

    @abstractmethod
    def region(self, level: int, left: float, top: float, size: tuple[int, int]) -> np.ndarray:
        """Read `size` pixels of a level as RGB, from a corner given in slide pixels."""

    @abstractmethod
    def close(self) -> None: ...


def on_white(image: Image.Image) -> Image.Image:
    opacity = image.getchannel("A")
    if opacity.getextrema() == (255, 255):
        return image.convert("RGB")
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=opacity)
    return page


def damaged(path: Path, cause: object) -> InputError:
    if isinstance(cause, NotImplementedError):
        return unsupported(path, cause)
    reason = str(cause).replace(str(path), path.name)
    return InputError(
        f"{path} is truncated, damaged or not a slide ({reason}). Copy or export it again."
    )


def unsupported(path: Path, cause: object) -> InputError:
    reason = str(cause).replace(str(path), path.name)
    return InputError(f"{path} is in a format that is not supported ({reason}). {CONVERT}")


def not_a_dicom_slide(path: Path) -> InputError:
    return InputError(
        f"{path} is DICOM, but not a whole-slide image. Give a file of the slide's series, or "
        "save the picture as a TIFF."
    )


def too_large(path: Path, limit_px: int) -> InputError:
    return InputError(
        f"{path} has over {limit_px / 1e6:.0f} million pixels in one piece, the limit for such an "
        "image. Save it as a tiled TIFF, which has no limit."
    )

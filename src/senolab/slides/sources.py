"""Where a slide's pixels come from: OpenSlide, or a plain image held in memory."""

import math
import warnings
from pathlib import Path

import numpy as np
import openslide
import tifffile
from PIL import Image, ImageFile

from senolab.errors import InputError
from senolab.slides.jpeg_tiles import JpegLevel, jpeg_levels
from senolab.store.images import read_image

MAX_PLAIN_PX = 170_000_000
MAX_DEEP_PLAIN_PX = 36_000_000
"""The limit for 16-bit images, which take several times the memory to convert."""
_UM_AN_INCH = 25_400
_PLAIN_TIFFS = ("aperio", "generic-tiff")


def _on_white(image: Image.Image) -> Image.Image:
    opacity = image.getchannel("A")
    if opacity.getextrema() == (255, 255):
        return image.convert("RGB")
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=opacity)
    return page


def _damaged(path: Path, cause: object) -> InputError:
    reason = str(cause).replace(str(path), path.name)
    return InputError(
        f"{path} is truncated, damaged or not a slide ({reason}). Copy or export it again."
    )


class ScannerFile:
    """A file that OpenSlide reads, cut to the area that was scanned."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._direct: dict[int, JpegLevel] = {}
        try:
            self._slide = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            raise _damaged(path, error) from error
        about = dict(self._slide.properties)
        width, height = self._slide.dimensions
        self.vendor: str = about["openslide.vendor"]
        self.downsamples: tuple[float, ...] = self._slide.level_downsamples
        self.offset_px = (
            int(about.get("openslide.bounds-x", 0)),
            int(about.get("openslide.bounds-y", 0)),
        )
        self.size_px = (
            int(about.get("openslide.bounds-width", width)),
            int(about.get("openslide.bounds-height", height)),
        )
        self.mpp = tuple(float(about.get(f"openslide.mpp-{axis}", 0)) for axis in "xy")
        # A copy that was cut short lacks its last tiles. Find that out now, not an hour in.
        for level, downsample in enumerate(self.downsamples):
            left, top = (max(0, side - 8 * downsample) for side in self.size_px)
            self.region(level, left, top, (8, 8))
        if self.vendor in _PLAIN_TIFFS:
            self._direct = self._levels_that_agree(jpeg_levels(path, self._slide.level_dimensions))

    def _levels_that_agree(self, levels: dict[int, JpegLevel]) -> dict[int, JpegLevel]:
        """Take the short cut only where it is seen to give OpenSlide's own colours."""
        if 0 not in levels:
            return {}
        left, top, width, height = box = levels[0].busiest_tile()
        direct, usual = levels[0].read(*box), self.region(0, left, top, (width, height))
        return levels if direct is not None and np.array_equal(direct, usual) else {}

    def region(self, level: int, left: float, top: float, size: tuple[int, int]) -> np.ndarray:
        """Read `size` pixels of a level, from a corner given in slide pixels."""
        downsample = self.downsamples[level]
        # OpenSlide interpolates, and so blurs, unless the corner falls on a pixel of the level.
        x = round((left + self.offset_px[0]) / downsample)
        y = round((top + self.offset_px[1]) / downsample)
        if level in self._direct and (rgb := self._direct[level].read(x, y, *size)) is not None:
            return rgb
        try:
            corner = round(x * downsample), round(y * downsample)
            return np.asarray(_on_white(self._slide.read_region(corner, level, size)))
        except openslide.OpenSlideError as error:
            raise _damaged(self._path, error) from error

    def close(self) -> None:
        self._slide.close()


class PlainImage:
    """A TIFF without tiles, a PNG or a JPEG."""

    vendor = "plain image"
    downsamples: tuple[float, ...] = (1.0,)
    offset_px = (0, 0)

    def __init__(self, path: Path) -> None:
        try:
            with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
                dpi = [float(dots) for dots in image.info.get("dpi", (0, 0))]
                self._image = _decoded(image, path)
        except InputError:
            raise
        except Image.DecompressionBombError:
            raise _too_large(path, MAX_PLAIN_PX) from None
        except Image.UnidentifiedImageError as error:
            raise _damaged(path, "neither OpenSlide nor Pillow can open it") from error
        except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
            raise _damaged(path, error) from error
        self.size_px = self._image.size
        self.mpp = tuple(_UM_AN_INCH / dots if dots > 1 else 0.0 for dots in dpi)

    def region(self, level: int, left: float, top: float, size: tuple[int, int]) -> np.ndarray:
        left, top = round(left), round(top)
        width, height = self.size_px
        page = Image.new("RGB", size, "white")
        box = max(0, left), max(0, top), min(width, left + size[0]), min(height, top + size[1])
        if box[0] < box[2] and box[1] < box[3]:
            part = self._image.crop(box)
            part = _on_white(part.convert("RGBA")) if part.has_transparency_data else part
            page.paste(part.convert("RGB"), (box[0] - left, box[1] - top))
        return np.asarray(page)

    def close(self) -> None:
        self._image.close()


def _decoded(image: ImageFile.ImageFile, path: Path) -> Image.Image:
    if image.mode[0] in "1LIF":
        raise InputError(f"{path} is a grey image. Give the H&E image in colour.")
    deep = any(";16" in str(tile.args) for tile in image.tile)
    limit_px = MAX_DEEP_PLAIN_PX if deep else MAX_PLAIN_PX
    if math.prod(image.size) > limit_px:
        raise _too_large(path, limit_px)
    if deep:
        return Image.fromarray(read_image(path))
    image.load()
    return image


def _too_large(path: Path, limit_px: int) -> InputError:
    return InputError(
        f"{path} has over {limit_px / 1e6:.0f} million pixels, the limit for such an image. "
        "Save it as a tiled 8-bit TIFF, which has no limit."
    )


def open_source(path: Path) -> ScannerFile | PlainImage:
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor is None or (vendor == "generic-tiff" and not _is_8_bit_colour(path)):
        return PlainImage(path)
    return ScannerFile(path)


def _is_8_bit_colour(path: Path) -> bool:
    """OpenSlide would show a grey TIFF as it is, and a 12-bit one as nearly black."""
    try:
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            return page.bitspersample == 8 and page.photometric > 1
    except (ValueError, IndexError) as error:
        raise _damaged(path, error) from error

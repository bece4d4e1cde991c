"""One picture of a TIFF as grey, RGB or RGBA at its own depth, however its colours are stored."""

import math
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPageSeries

from senolab.errors import InputError, name_some, notify
from senolab.images.tiff.metadata import channels_of
from senolab.images.tiff.plane import TiffPlane, Window

CONVERT = "Convert it to a tiled RGB OME-TIFF, as with QuPath's export or Bio-Formats' bfconvert."
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_PILLOW_MODES: dict[int, str] = {PHOTOMETRIC.YCBCR: "YCbCr", PHOTOMETRIC.CIELAB: "LAB"}
_READ_HERE = (*_GREY, *_PILLOW_MODES, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED)
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
_RGB = ["red", "green", "blue"]
_FULL_BITS = (8, 16)


class TiffPicture:
    """One picture of a TIFF, or the first of a stack. Create it while the file is open."""

    def __init__(self, path: Path, series: TiffPageSeries, order: list[int] | None = None) -> None:
        """`order` gives a pyramid's level the order of channels that its base has."""
        page = series.keyframe
        _check_is_supported(path, page)
        self.size_px = page.imagewidth, page.imagelength
        self.tile_px = page.tilewidth, page.tilelength
        self.dtype = series.dtype
        self.orientation = int(page.tags.valueof("Orientation", 1))
        self.planes = _planes(path, series)
        self.depth = series.size // (page.size * len(self.planes))
        """The number of focal planes, times or pages in the stack."""
        self._photometric, self._bits = page.photometric, page.bitspersample
        self._palette = _palette(page) if page.photometric == PHOTOMETRIC.PALETTE else None
        self._alpha, self._mode = _alpha_of(page), _pillow_mode(page)
        if not order:
            _check_is_not_fluorescent(path, series)
        channels = len(self.planes) * page.samplesperpixel - (self._alpha is not None)
        has_channels = len(self.planes) > 1 or (page.photometric in _GREY and channels > 1)
        self.order = order or (_rgb_order(path, series, channels) if has_channels else None)
        self.is_grey = page.photometric in _GREY and not has_channels
        for plane in self.planes:
            plane.check_is_whole()

    def announce_stack(self, path: Path) -> None:
        if self.depth > 1 and self.is_grey:
            raise InputError(
                f"{path} holds {self.depth} grey pages, and does not say that they are red, green "
                f"and blue. {CONVERT}"
            )
        if self.depth > 1:
            notify(f"{path.name} holds a stack of {self.depth} pictures. The first is used.")

    def read(self, window: Window) -> np.ndarray:
        """A window within the picture. Where the file has no tile, colour is transparent."""
        samples, is_held = self.planes[0].read(window)
        for plane in self.planes[1:]:
            more, is_held_too = plane.read(window)
            samples, is_held = np.dstack([samples, more]), is_held & is_held_too
        if self.is_grey:
            return self._grey(samples)
        pixels = self._colour(samples)
        if is_held.all() or pixels.dtype.kind != "u":
            return pixels
        opacity = pixels[..., 3] if pixels.shape[2] == 4 else np.iinfo(pixels.dtype).max
        return np.dstack([pixels[..., :3], (is_held * opacity).astype(pixels.dtype)])

    def forget(self) -> None:
        """Free the decoded tiles that are kept for the next window."""
        for plane in self.planes:
            plane.forget()

    def _grey(self, samples: np.ndarray) -> np.ndarray:
        if self._photometric == PHOTOMETRIC.MINISWHITE and samples.dtype.kind in "bu":
            samples[..., 0] = 2**self._bits - 1 - samples[..., 0]
        return samples[..., 0] if self._alpha is None else samples

    def _colour(self, samples: np.ndarray) -> np.ndarray:
        if self._palette is not None:
            return self._palette.take(samples[..., 0], axis=0, mode="clip")
        if self._mode:
            stored = Image.frombytes(self._mode, samples.shape[1::-1], samples[..., :3].tobytes())
            return np.asarray(stored.convert("RGB"))
        if samples.dtype.kind != "u":
            return samples[..., :3]
        full = np.iinfo(samples.dtype).max
        if self._bits not in _FULL_BITS:
            samples = np.rint(samples * (full / (2**self._bits - 1))).astype(samples.dtype)
        colour = samples[..., self.order] if self.order else samples[..., :3]
        if self._photometric == PHOTOMETRIC.SEPARATED:
            unprinted = (full - samples[..., 3:4]) / full
            colour = np.rint((full - colour) * unprinted).astype(samples.dtype)
        if self._alpha is None:
            return colour
        opacity = samples[..., -1:]
        if self._alpha == EXTRASAMPLE.ASSOCALPHA and opacity.min() < full:
            colour = np.rint(colour * (full / opacity.clip(min=1))).clip(max=full)
        return np.dstack([colour.astype(samples.dtype), opacity])


def _check_is_supported(path: Path, page: tifffile.TiffPage) -> None:
    is_old_jpeg = page.compression == COMPRESSION.OJPEG
    if is_old_jpeg or page.compression not in tifffile.TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise InputError(f"{path} has the compression {name}, which is not supported. {CONVERT}")
    if page.photometric not in _READ_HERE:
        name = getattr(page.photometric, "name", page.photometric)
        raise InputError(f"{path} has the colour space {name}, which is not supported. {CONVERT}")
    if _pillow_mode(page) and (page.bitspersample != 8 or page.is_subsampled):
        raise InputError(f"{path} has a form of YCbCr or Lab that is not supported. {CONVERT}")
    if page.dtype is None or not isinstance(page.bitspersample, int):
        raise InputError(
            f"{path} has {page.bitspersample} bits a channel, which is not supported. {CONVERT}"
        )


def _pillow_mode(page: tifffile.TiffPage) -> str | None:
    """For the colours that tifffile leaves unconverted: Lab, and YCbCr outside a plain JPEG."""
    is_converted = page.compression in _JPEGS and page.planarconfig == 1
    return None if is_converted else _PILLOW_MODES.get(page.photometric)


def _check_is_not_fluorescent(path: Path, series: TiffPageSeries) -> None:
    channels = channels_of(series)
    if any(channel.is_fluorescent for channel in channels):
        names = name_some(channel.name for channel in channels if channel.name) or "unnamed"
        raise InputError(f"{path} has fluorescence channels ({names}). Give the H&E image in RGB.")


def _planes(path: Path, series: TiffPageSeries) -> list[TiffPlane]:
    """The page of each channel, or the one page that holds them all."""
    key, sizes = series.keyframe, series.sizes
    channels = sizes.get("channel", 1) if key.samplesperpixel == 1 else 1
    after_channel = zip(series.axes[::-1].partition("C")[0], series.shape[::-1], strict=False)
    step = math.prod(size for axis, size in after_channel if axis not in "YXS")
    planes = []
    for index in range(0, channels * step, step):
        page = series[0 if series.is_truncated else index]
        if page is None or Path(page.parent.filehandle.path).resolve() != path.resolve():
            raise InputError(
                f"{path} lacks some of its picture's planes, which may lie in other files. "
                f"{CONVERT}"
            )
        planes.append(TiffPlane(page, index * key.nbytes if series.is_truncated else 0))
    return planes


def _rgb_order(path: Path, series: TiffPageSeries, count: int) -> list[int]:
    channels = channels_of(series)
    if count != len(_RGB):
        names = name_some(channel.name for channel in channels if channel.name)
        raise InputError(
            f"{path} has {count} channels ({names or 'unnamed'}), which are not the red, green and "
            "blue of a bright-field image. Give the H&E image in RGB."
        )
    colours = [channel.colour for channel in channels]
    if sorted(colours) == sorted(_RGB):
        return [colours.index(colour) for colour in _RGB]
    return [0, 1, 2]


def _alpha_of(page: tifffile.TiffPage) -> int | None:
    """The kind of opacity in the last sample. An extra sample of no stated kind is padding."""
    if page.extrasamples:
        return page.extrasamples[-1] or None
    is_rgba = page.photometric == PHOTOMETRIC.RGB and page.samplesperpixel == 4
    return EXTRASAMPLE.UNASSALPHA if is_rgba else None


def _palette(page: tifffile.TiffPage) -> np.ndarray:
    if page.colormap is None:
        raise ValueError("its palette is missing")
    # TIFF asks for 16 bits an entry, but some writers give 8.
    colours = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
    return colours.T.astype(np.uint8)

"""Images as 8-bit RGB arrays. ICC profiles are ignored, in training and in use alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from senolab.errors import InputError
from senolab.store.files import PathLike, check_readable

IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".webp")
MAX_IMAGE_PX = 8192 * 8192
PLAUSIBLE_MPP = (0.05, 4.0)


def check_mpp(mpp: float, name: object) -> float:
    lowest, highest = PLAUSIBLE_MPP
    if not lowest <= mpp <= highest:
        raise InputError(
            f"{name}: {mpp:g} µm/px is not a plausible resolution ({lowest:g} to {highest:g}). "
            "Give the true one with --mpp; a 20× scan is near 0.5."
        )
    return mpp


def read_image(path: PathLike) -> np.ndarray:
    """Read a colour image, of shape (height, width, 3)."""
    return to_rgb(read_pixels(path), path)


def read_mask(path: PathLike) -> np.ndarray:
    """Read a mask: black is background, and its one other value marks tumour."""
    pixels = read_pixels(path)
    if pixels.ndim == 3:
        opaque = pixels[..., -1] > 0 if pixels.shape[2] in (2, 4) else 1
        pixels = pixels[..., : 3 if pixels.shape[2] > 2 else 1].max(axis=2) * opaque
    top = pixels.max()
    # JPEG and smoothed edges leave a few values in between; several classes leave many pixels.
    between = (pixels > 0.15 * top) & (pixels < 0.85 * top)
    if between.mean() > 0.05 or (top < 32 and len(np.unique(pixels[pixels > 0])) > 1):
        raise InputError(f"{path} has several classes. Keep tumour alone, and make the rest black.")
    return pixels > top / 2


def read_pixels(path: PathLike) -> np.ndarray:
    """Read an image at its own bit depth, with palettes resolved."""
    path = check_readable(path)
    with _decoding(path), Image.open(path) as image:
        if image.width * image.height > MAX_IMAGE_PX:
            raise Image.DecompressionBombError
        # Pillow drops the low byte of 16-bit colour, which holds most of a 12-bit camera's range.
        if image.format == "PNG" and image.mode in ("RGB", "RGBA"):
            return np.asarray(imagecodecs.png_decode(path.read_bytes()))
        if image.format == "TIFF" and image.mode in ("RGB", "RGBA"):
            with tifffile.TiffFile(path) as file:
                page = file.pages.first
                if page.bitspersample > 8:
                    return np.moveaxis(page.asarray(), page.axes.index("S"), 2)
        if image.mode in ("P", "PA", "CMYK", "YCbCr", "RGBX"):
            return np.asarray(image.convert("RGBA"))
        return np.asarray(image)


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(
            f"{path} has over {MAX_IMAGE_PX / 1e6:.0f} million pixels, the limit for a patch. "
            "Use `senolab slide` for large images."
        ) from None
    except (OSError, ValueError, RuntimeError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(
            f"{path} is truncated, damaged or not an image. Copy or export it again."
        ) from error


def to_rgb(pixels: np.ndarray, name: object) -> np.ndarray:
    """Scale by bit depth and composite on white. Grey images are refused."""
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4):
        raise InputError(f"{name} is a grey image. Give the H&E image in colour.")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{name} has {pixels.dtype} pixels. Save it with 8 or 16 bits a channel.")
    full = np.iinfo(pixels.dtype).max
    colour = pixels[..., :3]
    if full > 255:
        # Cameras put 10, 12 or 14 bits into 16; a bright-field image fills the range it has.
        bits = max(8, -(-int(colour.max()).bit_length() // 2) * 2)
        colour = np.rint(colour * np.float32(255 / (2**bits - 1))).astype(np.uint8)
    if pixels.shape[2] == 4 and pixels[..., 3].min() < full:
        opacity = pixels[..., 3:] / np.float32(full)
        colour = np.rint(colour * opacity + 255 * (1 - opacity)).astype(np.uint8)
    return np.ascontiguousarray(colour)


def resize(rgb: np.ndarray, width_px: int, height_px: int) -> np.ndarray:
    if rgb.shape[:2] == (height_px, width_px):
        return rgb
    image, factor = Image.fromarray(rgb), rgb.shape[1] // width_px
    if rgb.shape[:2] == (factor * height_px, factor * width_px):
        return np.asarray(image.reduce(factor))
    # Hamming is as sharp as the block mean above, so that both roads give like pictures.
    shrinking = width_px < 0.75 * image.width
    method = Image.Resampling.HAMMING if shrinking else Image.Resampling.BICUBIC
    return np.asarray(image.resize((width_px, height_px), method))


def rescale(rgb: np.ndarray, factor: float) -> np.ndarray:
    height, width = (max(1, round(side * factor)) for side in rgb.shape[:2])
    return resize(rgb, width, height)

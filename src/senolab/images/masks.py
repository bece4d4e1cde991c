"""Tumour masks: which of an image's pixels are marked as tumour."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from senolab.errors import InputError, name_some
from senolab.images.orientation import upright
from senolab.images.pictures import DECODING_ERRORS, orientation_of, read_pixels
from senolab.store.files import PathLike

MaskValue = tuple[int, ...]
"""One grey value or index of a palette, or red, green and blue."""


def as_mask_value(given: str | int | Sequence[int]) -> MaskValue:
    """A number, a colour, or either as text, such as '255,0,0'."""
    text = ",".join(map(str, np.atleast_1d(given)))
    if not re.fullmatch(r"\s*\d{1,9}((\s*[,/]\s*\d{1,9}){2})?\s*", text):
        raise InputError(f"--tumour-value {text!r} must be a number, or a colour as in 255,0,0.")
    return tuple(map(int, re.findall(r"\d+", text)))


def read_mask(path: PathLike, tumour: Sequence[MaskValue] = ()) -> np.ndarray:
    """Read a mask: black is background, and its one other value marks tumour.

    In a mask of several classes, `tumour` gives the values that are tumour.
    """
    if tumour and Path(path).suffix.lower() in (".jpg", ".jpeg"):
        raise InputError(f"{path} is a JPEG, which alters a mask's values. Export it as PNG.")
    pixels = _read_values(path)
    if tumour:
        return np.logical_or.reduce([_marked(path, pixels, value) for value in tumour])
    if _has_several_classes(pixels):
        raise InputError(
            f"{path} has several classes ({_commonest_values(pixels)}), and does not say which is "
            "tumour. Give its value with --tumour-value, once for each class of tumour."
        )
    brightness = pixels.max(axis=2)
    return brightness > brightness.max() / 2


def refuse_absent_values(paths: Sequence[Path], tumour: Sequence[MaskValue]) -> None:
    """Refuse a value that no mask has, since it was probably mistyped."""
    for value in tumour:
        if not any(read_mask(path, [value]).any() for path in paths):
            raise InputError(
                f"No mask has the --tumour-value {'/'.join(map(str, value))}. {paths[0]} has "
                f"{_commonest_values(_read_values(paths[0]))}."
            )


def read_mask_pixels(path: PathLike) -> np.ndarray:
    """Grey or RGB, of shape (height, width, channels), with 0 for what is transparent."""
    pixels = np.atleast_3d(read_pixels(path))
    if pixels.shape[2] in (2, 4):
        return pixels[..., :-1] * (pixels[..., -1:] > 0)
    return pixels


def read_palette_indices(path: PathLike) -> np.ndarray | None:
    """Each pixel's index in the palette, or None if there is no palette."""
    try:
        with Image.open(path) as image:
            return upright(np.asarray(image), orientation_of(image)) if image.mode == "P" else None
    except DECODING_ERRORS:  # a TIFF that only tifffile reads, as one of 64 bits
        return None


def _read_values(path: PathLike) -> np.ndarray:
    pixels = read_mask_pixels(path)
    return pixels * np.uint8(255) if pixels.dtype == bool else pixels


def _marked(path: PathLike, pixels: np.ndarray, value: MaskValue) -> np.ndarray:
    """The pixels that have this grey or colour.

    If none has it, a number above 0 is taken as an index of the palette, unless that entry is a
    grey.
    """
    by_colour = (pixels == np.array(value)).all(axis=2)
    if by_colour.any() or len(value) > 1 or value == (0,):
        return by_colour
    if (indices := read_palette_indices(path)) is None:
        return by_colour
    by_index = indices == value[0]
    # Programs that shrink PNGs put a grey mask's values in a palette, in any order.
    colour = pixels[by_index][:1]
    is_another_grey = colour.size and 0 < colour.min() == colour.max() < 255
    return by_colour if is_another_grey else by_index


def _has_several_classes(pixels: np.ndarray) -> bool:
    brightness = pixels.max(axis=2)
    top = brightness.max()
    if top == 0:
        return False
    if top < 32 and len(np.unique(brightness[brightness > 0])) > 1:
        return True
    is_bright = brightness >= 0.85 * top
    is_other = (brightness > 0.15 * top) & ~is_bright
    if pixels.shape[2] > 1:
        colours = pixels[is_bright].astype(np.float32)
        usual = np.quantile(colours, 0.5, axis=0, method="lower")
        is_other[is_bright] = np.abs(colours - usual).max(axis=1) > 0.3 * top
    # JPEG and smoothed edges leave a thin fringe of other values. A class is large, or even.
    inner = pixels[1:-1, 1:-1]
    is_even_other = is_other[1:-1, 1:-1]
    for neighbours in (pixels[:-2, 1:-1], pixels[2:, 1:-1], pixels[1:-1, :-2], pixels[1:-1, 2:]):
        is_even_other = is_even_other & (inner == neighbours).all(axis=2)
    return bool(is_other.mean() > 0.05 or is_even_other.sum() > 0.002 * is_other.size)


def _commonest_values(pixels: np.ndarray) -> str:
    some = pixels.reshape(-1, pixels.shape[2])[:: pixels.size // 100_000 + 1]
    values, counts = np.unique(some, axis=0, return_counts=True)
    return name_some("/".join(map(str, value)) for value in values[np.argsort(-counts)])

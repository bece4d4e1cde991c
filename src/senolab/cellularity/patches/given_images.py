"""Images as a program may hand them over: files, folders, arrays or PIL images."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from senolab.cellularity.patches.image_files import list_images
from senolab.errors import InputError
from senolab.images.pictures import read_image, to_rgb
from senolab.store.files import PathLike

Pixels = np.ndarray | Image.Image
Images = PathLike | Pixels | Iterable[PathLike | Pixels]
_GREY_MODES = ("1", "L", "I", "F")


@dataclass(frozen=True, eq=False)
class Patch:
    """An image file, or `pixels` that were given directly and are named by their position."""

    name: Path
    pixels: Pixels | None = None
    mpp: float | None = None

    def rgb(self) -> np.ndarray:
        pixels = self.pixels
        if pixels is None:
            return read_image(self.name)
        if isinstance(pixels, Image.Image) and not pixels.mode.startswith(_GREY_MODES):
            pixels = pixels.convert("RGBA")
        array = np.asarray(pixels)
        if array.ndim == 3 and array.shape[0] in (3, 4) and array.shape[2] > 4:
            raise InputError(f"{self.name} has its channels first. Give (height, width, 3).")
        return to_rgb(array, self.name)


def list_patches(images: Images) -> list[Patch]:
    is_stack = isinstance(images, np.ndarray) and images.ndim not in (2, 3)
    is_one = isinstance(images, str | os.PathLike | Pixels) and not is_stack
    given = list(images) if isinstance(images, Iterable) and not is_one else [images]
    paths = [one for one in given if isinstance(one, str | os.PathLike)]
    if len(paths) == len(given):
        return [Patch(path) for path in list_images(paths)]
    patches = []
    for index, one in enumerate(given):
        if isinstance(one, str | os.PathLike):
            patches += [Patch(path) for path in list_images([one])]
        elif isinstance(one, Pixels):
            patches.append(Patch(Path(f"image-{index}"), one))
        else:
            raise InputError(
                f"Image {index} is a {type(one).__name__}. Give paths, arrays or PIL images."
            )
    return patches

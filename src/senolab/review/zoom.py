"""A slide as the pyramid of JPEG tiles that OpenSeadragon asks for."""

import io
import math

from PIL import Image

from senolab.errors import InputError
from senolab.slides.slide import Slide

TILE_PX = 512


class ZoomedSlide:
    """The top level has the slide's own pixels, and each level below it half as many a side."""

    def __init__(self, slide: Slide) -> None:
        self.slide = slide
        self._top = max(0, math.ceil(math.log2(max(slide.size_px) / TILE_PX)))
        # A slide without coarse levels of its own would be read whole for one tile.
        self._lowest = next(
            level
            for level in range(self._top + 1)
            if slide.overview_is_quick((0, 0, *(TILE_PX << self._top - level,) * 2), TILE_PX)
        )

    def layout(self) -> dict[str, object]:
        return {"tile_px": TILE_PX, "lowest_level": self._lowest, "top_level": self._top}

    def tile(self, level: int, column: int, row: int) -> bytes:
        width, height = self.slide.size_px
        step = 1 << self._top - level if self._lowest <= level <= self._top else 0
        left, top = column * TILE_PX * step, row * TILE_PX * step
        if not step or left >= width or top >= height:
            raise InputError("The slide has no such tile.")
        right, bottom = min(width, left + TILE_PX * step), min(height, top + TILE_PX * step)
        size = math.ceil((right - left) / step), math.ceil((bottom - top) / step)
        buffer = io.BytesIO()
        rgb = self.slide.read((left, top, right, bottom), *size)
        Image.fromarray(rgb).save(buffer, "JPEG", quality=90)
        return buffer.getvalue()

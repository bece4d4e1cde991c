"""A TIFF's JPEG tiles, decoded directly: the same pixels as OpenSlide's in a fraction of the time.

OpenSlide paints every tile onto a transparent canvas, which costs far more than decoding it. This
is only a short cut. Whatever is unusual gives None, and is left for OpenSlide to read or refuse.
"""

import threading
from collections.abc import Sequence
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from cachetools import LRUCache, cached

from senolab.errors import InputError
from senolab.store.tiff_plane import END_OF_JPEG, is_cut_short

_JPEG = 7
_COLOUR_SPACES = {2: "RGB", 6: "YCbCr"}
_LARGEST_TILE_PX = 1024
_KEPT_BYTES = 32_000_000
"""For all open slides together. The tiles under a row of one band take about 20 MB."""


class JpegLevel:
    def __init__(self, path: Path, page: tifffile.TiffPage) -> None:
        self._width, self._height = page.imagewidth, page.imagelength
        self._side = page.tilewidth
        self._columns = -(-self._width // self._side)
        self._offsets, self._lengths = np.array(page.dataoffsets), np.array(page.databytecounts)
        self._tables, self._colours = page.jpegtables, _COLOUR_SPACES[page.photometric]
        self._path = path

    def busiest_tile(self) -> tuple[int, int, int, int]:
        """The left, top, width and height of the tile with the most detail."""
        row, column = divmod(int(self._lengths.argmax()), self._columns)
        return column * self._side, row * self._side, self._side, self._side

    def read(self, left: int, top: int, width: int, height: int) -> np.ndarray | None:
        side, rgb = self._side, np.full((height, width, 3), 255, np.uint8)
        for y, end_y in _spans(top, min(top + height, self._height), side):
            for x, end_x in _spans(left, min(left + width, self._width), side):
                if (tile := self._tile(y // side * self._columns + x // side)) is None:
                    return None
                part = tile[y % side :, x % side :][: end_y - y, : end_x - x]
                rgb[y - top : end_y - top, x - left : end_x - left] = part
        return rgb

    @cached(LRUCache(_KEPT_BYTES, np.size), lock=threading.Lock())
    def _tile(self, index: int) -> np.ndarray | None:
        """Kept, since a field shares tiles with its neighbours."""
        tile = np.empty((self._side, self._side, 3), np.uint8)
        try:
            with self._path.open("rb", buffering=0) as file:
                file.seek(int(self._offsets[index]))
                content = file.read(min(int(self._lengths[index]), 2 * tile.nbytes))
        except (OSError, IndexError):
            return None
        if END_OF_JPEG not in content:
            if is_cut_short(content):
                raise InputError(f"{self._path} is damaged: a tile is cut short. Copy it again.")
            return None
        try:
            decoded = imagecodecs.jpeg8_decode(
                content,
                tables=self._tables,
                colorspace=self._colours,
                outcolorspace="RGB",
                out=tile,
            )
        except (ValueError, imagecodecs.Jpeg8Error):
            return None
        return tile if decoded.shape == tile.shape else None


def _spans(start: int, end: int, side: int) -> list[tuple[int, int]]:
    """Cut a range of pixels, from 0 on, at the edges of tiles."""
    start = max(0, start)
    edges = range(start - start % side, end, side) if start < end else ()
    return [(max(start, edge), min(end, edge + side)) for edge in edges]


def jpeg_levels(path: Path, sizes_px: Sequence[tuple[int, int]]) -> dict[int, JpegLevel]:
    """Those levels, of these sizes, that one plain page of JPEG tiles holds."""
    levels = {}
    try:
        with tifffile.TiffFile(path) as file:
            tiled = [p for p in file.pages if isinstance(p, tifffile.TiffPage) and p.is_tiled]
            for level, size in enumerate(sizes_px):
                pages = [page for page in tiled if (page.imagewidth, page.imagelength) == size]
                if len(pages) == 1 and _is_plain(pages[0]):
                    levels[level] = JpegLevel(path, pages[0])
    except (ValueError, IndexError, TypeError):
        return {}
    return levels


def _is_plain(page: tifffile.TiffPage) -> bool:
    layout = page.compression, page.samplesperpixel, page.bitspersample, page.planarconfig
    return (
        layout == (_JPEG, 3, 8, 1)
        and page.photometric in _COLOUR_SPACES
        and page.tilewidth == page.tilelength <= _LARGEST_TILE_PX
    )

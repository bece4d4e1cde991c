"""Any window of one TIFF page, from the tiles or strips that it needs. tifffile decodes them."""

import functools
import math
import threading
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import tifffile
from tifffile import COMPRESSION

Window = tuple[int, int, int, int]
"""Left, top, right and bottom, in the page's pixels."""

_KEPT_TILE_BYTES = 24_000_000
_KEPT_STRIP_BYTES = 400_000_000
_KEPT_ROWS = 2304
"""A little more than the tallest block that is read at once."""
_END_OF_JPEG = b"\xff\xd9"
_LOST = bytes(64)
"""What an interrupted download leaves in place of the data."""


def is_cut_short(jpeg: bytes) -> bool:
    """Whether a JPEG ends in zeros. Decoders would fill in the rest without a warning."""
    return jpeg.endswith(_LOST) and _END_OF_JPEG not in jpeg


class TiffPlane:
    """Make it while the file is open. It stays usable afterwards, from any thread.

    `shift_bytes` finds the later pages of a stack that has a header for its first page only.
    A damaged file raises ValueError, or the RuntimeError of a codec.
    """

    def __init__(self, page: tifffile.TiffPage | tifffile.TiffFrame, shift_bytes: int = 0) -> None:
        key = page.keyframe
        if key is None or key.dtype is None:
            raise ValueError("a page has no type of pixel")
        self._path = Path(page.parent.filehandle.path)
        self._decoder = functools.partial(key.decode, jpegtables=page.jpegtables)
        self._is_jpeg = key.compression == COMPRESSION.JPEG
        self._dtype = key.dtype
        self._stored_dtype = key.dtype.newbyteorder(page.parent.byteorder)
        self._bands, _, self._height, self._width, self._samples = key.shaped
        self._segment_width = key.tilewidth or self._width
        self._segment_height = key.tilelength or min(key.rowsperstrip, self._height)
        self._columns = math.ceil(self._width / self._segment_width)
        self._rows = math.ceil(self._height / self._segment_height)
        self._offsets = np.array(page.dataoffsets, np.int64) + shift_bytes
        self._lengths = np.array(page.databytecounts, np.int64)
        if min(len(self._offsets), len(self._lengths)) < self._bands * self._rows * self._columns:
            raise ValueError("its list of tiles or strips is cut short")
        self._has_raw_rows = (
            not key.is_tiled
            and (key.compression, key.predictor, key.fillorder) == (COMPRESSION.NONE, 1, 1)
            and key.bitspersample == 8 * key.dtype.itemsize
            and bool(self._lengths.all())
        )
        self._segment = functools.lru_cache(self._segments_to_keep(key.is_tiled))(self._decode)
        # Every thread wants the same strips, and one strip may hold the whole image.
        self._turn = nullcontext() if key.is_tiled else threading.Lock()

    @property
    def decoded_at_once_px(self) -> int:
        return self._width if self._has_raw_rows else self._segment_width * self._segment_height

    def check_is_whole(self) -> None:
        if self._has_raw_rows:
            self.read((0, self._height - 1, self._width, self._height))
        elif (self._offsets + self._lengths).max() > self._path.stat().st_size:
            raise ValueError("its pixels go past its end")

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The samples of a window within the page, and which of its pixels the file holds."""
        left, top, right, bottom = window
        samples = np.zeros((self._bands, bottom - top, right - left, self._samples), self._dtype)
        is_held = np.ones((bottom - top, right - left), bool)
        for band in range(self._bands):
            if self._has_raw_rows:
                samples[band] = self._raw_rows(band, window)
            else:
                self._paste_segments(band, window, samples[band], is_held)
        return np.moveaxis(samples, 0, 2).reshape(*is_held.shape, -1), is_held

    def first_held_px(self) -> tuple[int, int]:
        """The corner of the box about the tiles that the file holds."""
        held = self._lengths[: self._rows * self._columns].reshape(self._rows, self._columns) > 0
        column, row = int(held.any(axis=0).argmax()), int(held.any(axis=1).argmax())
        return column * self._segment_width, row * self._segment_height

    def fullest_window(self) -> Window:
        """The tile or strip that takes the most bytes."""
        index = int(self._lengths.argmax()) % (self._rows * self._columns)
        row, column = divmod(index, self._columns)
        left, top = column * self._segment_width, row * self._segment_height
        right, bottom = left + self._segment_width, top + self._segment_height
        return left, top, min(right, self._width), min(bottom, self._height)

    def forget(self) -> None:
        self._segment.cache_clear()

    def _segments_to_keep(self, is_tiled: bool) -> int:
        row_bytes = self._segment_width * self._samples * self._dtype.itemsize
        kept_bytes = _KEPT_TILE_BYTES
        if not is_tiled:
            kept_bytes = min(_KEPT_STRIP_BYTES, _KEPT_ROWS * row_bytes * self._bands)
        return kept_bytes // (row_bytes * self._segment_height) + 2 * self._bands

    def _raw_rows(self, band: int, window: Window) -> np.ndarray:
        """ImageJ writes an image as one uncompressed strip, of which a window is a small part."""
        left, top, right, bottom = window
        rows = np.empty((bottom - top, right - left, self._samples), self._stored_dtype)
        pixel_bytes = self._samples * self._dtype.itemsize
        with self._path.open("rb", buffering=0) as file:
            for y, row in enumerate(rows, top):
                strip, row_in_strip = divmod(y, self._segment_height)
                start = int(self._offsets[band * self._rows + strip])
                file.seek(start + (row_in_strip * self._width + left) * pixel_bytes)
                if file.readinto(row.view(np.uint8).data) != row.nbytes:
                    raise ValueError("its pixels go past its end")
        return rows

    def _paste_segments(
        self, band: int, window: Window, samples: np.ndarray, is_held: np.ndarray
    ) -> None:
        left, top, right, bottom = window
        for row, from_rows, to_rows in overlaps(top, bottom, self._segment_height):
            for column, from_columns, to_columns in overlaps(left, right, self._segment_width):
                with self._turn:
                    segment = self._segment((band * self._rows + row) * self._columns + column)
                if segment is None:
                    is_held[to_rows, to_columns] = False
                else:
                    samples[to_rows, to_columns] = segment[from_rows, from_columns]

    def _decode(self, index: int) -> np.ndarray | None:
        if not self._lengths[index] or not self._offsets[index]:
            return None
        with self._path.open("rb") as file:
            file.seek(int(self._offsets[index]))
            content = file.read(int(self._lengths[index]))
        if self._is_jpeg and is_cut_short(content):
            raise ValueError("a tile is cut short")
        segment = self._decoder(content, index)[0]
        return None if segment is None else segment[0]


def overlaps(start: int, end: int, side: int) -> Iterator[tuple[int, slice, slice]]:
    """Each segment that a range meets, with their common part within the segment and the range."""
    for index in range(start // side, math.ceil(end / side)):
        edge = index * side
        first, last = max(start, edge), min(end, edge + side)
        yield index, slice(first - edge, last - edge), slice(first - start, last - start)

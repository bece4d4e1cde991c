"""A second look by the mapper, at the corners where four fields meet.

The mapper reads all of a field alike, so in doubtful tissue one field can differ from the next.
Each corner's own field is blended in, and counts most where the first four end.
"""

from collections.abc import Iterator

import numpy as np

from senolab.maps.field_pixels import read_field
from senolab.maps.fields import on_cells
from senolab.models.model import Model
from senolab.models.scores import Field, Layer
from senolab.progress import Advance
from senolab.slides.geometry.tiling import CELLS
from senolab.slides.slide import Slide
from senolab.store.checkpoints import Checkpoints

_HALF = CELLS // 2
_LEAST_PERCENT, _PLAIN_PERCENT, _PLAIN_SHARE = 1, 10, 0.85
_CORNERS_A_STEP, _BAND_FIELDS = 128, 12
_QUARTERS = [(down, across) for down in (0, 1) for across in (0, 1)]


def without_seams(
    slide: Slide,
    mapper: Model,
    field_px: int,
    records: np.ndarray,
    checkpoints: Checkpoints,
    advance: Advance,
) -> np.ndarray:
    """The records' `class_maps`, blended with those of the corners that are in doubt."""
    maps, margin_px = records["class_maps"].copy(), mapper.trained.method.margin_px
    corners = _doubtful_corners(records)

    def read(turn: int) -> Field:
        column, row = corners[turn] - 0.5
        return Field(
            read_field(slide, column, row, field_px, mapper.mpp, margin_px), None, margin_px
        )

    def mapped(turns: range) -> Iterator[np.ndarray]:
        for score in mapper.score(turns, read):
            classes = score.answer.classes
            yield on_cells(classes.maps_percent if classes else maps[0] * 0.0).astype(np.uint8)

    index_of = {key: index for index, key in enumerate(records[["column", "row"]].tolist())}
    from_edge = np.minimum(np.arange(CELLS), np.arange(CELLS)[::-1]) + 0.5
    own, theirs = (np.sqrt(np.outer(x, x)) for x in (from_edge, np.roll(from_edge, _HALF)))
    their_share = theirs / (own + theirs)
    for turns, found in checkpoints.in_steps(len(corners), _CORNERS_A_STEP, mapped, advance):
        for (column, row), second in zip(corners[turns].tolist(), found, strict=True):
            second = np.roll(second, _HALF, axis=(1, 2))  # each quarter now lies as in its field
            for down, across in _QUARTERS:
                if (index := index_of.get((column - across, row - down))) is not None:
                    rows, columns = (slice(x * _HALF, (x + 1) * _HALF) for x in (down, across))
                    first, share = maps[index, :, rows, columns], their_share[rows, columns]
                    first[:] = np.rint((1 - share) * first + share * second[:, rows, columns])
    return maps


def _doubtful_corners(records: np.ndarray) -> np.ndarray:
    """Their columns and rows. Around each is some epithelium, and not just plain invasion."""
    maps = records["class_maps"][:, : Layer.UNCERTAIN]
    quarters = maps.reshape(len(maps), -1, 2, _HALF, 2, _HALF).mean(axis=(3, 5), dtype=np.float32)
    epithelium, invasive = quarters.sum(axis=1), quarters[:, Layer.INVASIVE]
    is_plain = (invasive >= _PLAIN_PERCENT) & (invasive >= _PLAIN_SHARE * epithelium)
    field, down, across = np.indices(epithelium.shape).reshape(3, -1)
    every = np.column_stack([records["column"][field] + across, records["row"][field] + down])
    corners, corner_of = np.unique(every, axis=0, return_inverse=True)
    has_epithelium = np.bincount(corner_of, epithelium.ravel()) / 4 >= _LEAST_PERCENT
    corners = corners[has_epithelium & (np.bincount(corner_of, ~is_plain.ravel()) > 0)]
    return corners[np.lexsort((corners[:, 1], corners[:, 0] // _BAND_FIELDS))]

"""Reading a slide's fields, and running a model over them."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from senolab.features.stains import Stains, estimate_stains
from senolab.maps.fields import enter_score
from senolab.models.model import Model
from senolab.models.scores import FIELD_UM, Field
from senolab.slides.geometry.tiling import Tiling
from senolab.slides.slide import Slide

_STAIN_SAMPLES, _STAIN_SAMPLE_PX = 36, 48

AddFeatures = Callable[[int, np.ndarray | None], None]
"""Is given each field's index and features."""


def read_field(
    slide: Slide, column: int, row: int, field_px: int, mpp: float, margin_px: int = 0
) -> np.ndarray:
    """One field of the grid at the resolution `mpp`, with `margin_px` of its surroundings."""
    side_px = round(FIELD_UM / mpp)
    reach = round(margin_px * field_px / side_px)
    left, top, span = (
        int(column) * field_px - reach,
        int(row) * field_px - reach,
        field_px + 2 * reach,
    )
    return slide.read((left, top, left + span, top + span), *[side_px + 2 * margin_px] * 2)


def sample_stains(slide: Slide, tiling: Tiling, mpp: float) -> Stains:
    """The stains of small squares spread evenly over the bed."""
    side = max(1, round(_STAIN_SAMPLE_PX * mpp / slide.mpp))
    samples = [np.full((_STAIN_SAMPLE_PX, _STAIN_SAMPLE_PX, 3), 255, np.uint8)]
    ends = np.cumsum(tiling.share)
    steps = (np.arange(_STAIN_SAMPLES) + 0.5) / _STAIN_SAMPLES * tiling.share.sum()
    for index in sorted(set(np.searchsorted(ends, steps).tolist())) if len(tiling) else []:
        left, top = (edge + tiling.field_px // 8 for edge in tiling.corner_px(index))
        if index in tiling.pieces:
            point = tiling.pieces[index].representative_point()
            left, top = round(point.x - side / 2), round(point.y - side / 2)
        box = left, top, left + side, top + side
        samples.append(slide.read(box, _STAIN_SAMPLE_PX, _STAIN_SAMPLE_PX))
    return estimate_stains(np.concatenate(samples))


@dataclass(frozen=True, eq=False)
class FieldScorer:
    """`fields` has a record for each field of `tiling`."""

    slide: Slide
    model: Model
    tiling: Tiling
    stains: Stains
    fields: np.ndarray
    add_features: AddFeatures | None = None

    def scored(self, indices: Sequence[int]) -> Generator[np.void, None, None]:
        """Yield a scored copy of each of these records."""
        tiling, margin_px = self.tiling, self.model.trained.method.margin_px
        insides: dict[int, np.ndarray | None] = {}

        def read(index: int) -> Field:
            column, row = tiling.column[index], tiling.row[index]
            insides[index] = tiling.inside(index)
            rgb = read_field(self.slide, column, row, tiling.field_px, self.model.mpp, margin_px)
            return Field(rgb, insides[index], margin_px)

        # Its threads must have stopped reading before the slide is closed.
        with closing(
            self.model.score(indices, read, self.stains, bool(self.add_features))
        ) as scores:
            for index, score in zip(indices, scores, strict=True):
                record = self.fields[index].copy()
                enter_score(record, score, insides.pop(index))
                if self.add_features:
                    self.add_features(index, score.answer.features)
                yield record

"""Reading a slide's fields, and running a model over them."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from senolab.features.stains import Stains, estimate_stains
from senolab.maps.field_pixels import read_field
from senolab.maps.fields import enter_score
from senolab.maps.judging import judge_fields
from senolab.models.model import Model
from senolab.models.scores import Field
from senolab.slides.geometry.tiling import Tiling
from senolab.slides.slide import Slide

_STAIN_SAMPLES, _STAIN_SAMPLE_PX = 36, 48

AddFeatures = Callable[[int, np.ndarray | None], None]
"""Is given each field's index and features."""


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

    def scored(self, indices: Sequence[int]) -> np.ndarray:
        """A scored copy of these records."""
        records = np.array(list(self.mapped(indices)), self.fields.dtype)
        judge_fields(self.slide, self.model, self.tiling, indices, records)
        return records

    def mapped(self, indices: Sequence[int]) -> Generator[np.void, None, None]:
        """Yield a copy of each of these records, as the model's first stage scores it."""
        tiling, model = self.tiling, self.model.first_stage
        margin_px = model.trained.method.margin_px
        insides: dict[int, np.ndarray | None] = {}

        def read(index: int) -> Field:
            column, row = tiling.column[index], tiling.row[index]
            insides[index] = tiling.inside(index)
            rgb = read_field(self.slide, column, row, tiling.field_px, model.mpp, margin_px)
            return Field(rgb, insides[index], margin_px)

        # Its threads must have stopped reading before the slide is closed.
        with closing(model.score(indices, read, self.stains, bool(self.add_features))) as scores:
            for index, score in zip(indices, scores, strict=True):
                record = self.fields[index].copy()
                enter_score(record, score, insides.pop(index))
                if self.add_features:
                    self.add_features(index, score.answer.features)
                yield record

"""A model's scores beside what is known: a sample for a labelled image, or a field of a mask."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from senolab.images.pictures import rescale
from senolab.models.model import Model
from senolab.models.scores import FIELD_UM, Field, Score, shares_on_grid
from senolab.models.tissue.method import TissueNetwork
from senolab.progress import track
from senolab.threads import in_threads
from senolab.tissue.classes import CARCINOMA, Classes
from senolab.tissue.holding_out import patients_of
from senolab.tissue.table import TissueImage, TissueSet

_LEAST_KNOWN = 0.75


@dataclass(frozen=True, eq=False)
class Sample:
    """`truth_percent` is from a mask, and `box` is the field's place in shares of the image."""

    image: TissueImage
    patient: str
    score: Score
    truth_percent: float | None = None
    box: tuple[float, float, float, float] = (0, 0, 1, 1)

    @property
    def has_carcinoma(self) -> bool | None:
        if self.truth_percent is not None:
            return self.truth_percent > 0
        if not self.image.label & CARCINOMA:
            return False
        return True if self.image.label in CARCINOMA else None


def stamps_of(images: TissueSet) -> np.ndarray:
    """Eight bytes of each file's hash, by which a model knows what it was trained on."""
    digests = (hashlib.sha256(one.image.read_bytes()).digest()[:8] for one in images.images)
    return np.frombuffer(b"".join(digests), "<i8")


def stamps_seen_by(model: Model | None) -> np.ndarray:
    method = model and model.trained.method
    return method.seen if isinstance(method, TissueNetwork) else np.zeros(0, "<i8")


def of_seen_patients(images: TissueSet, model: Model | None) -> np.ndarray:
    """Which rows the model was trained on, or share a named patient with such a row."""
    is_seen = np.isin(stamps_of(images), stamps_seen_by(model))
    patients = np.array([one.patient for one in images.images], str)
    return is_seen | np.isin(patients, patients[is_seen & (patients != "")])


def score_samples(images: TissueSet, model: Model) -> list[Sample]:
    patients = patients_of(images.images)
    model.prepare()

    def samples_of(row: int) -> list[Sample]:
        one = images.images[row]
        rgb, mask = images.read(one)
        rgb = rescale(rgb, one.mpp / model.mpp)
        if mask is None:
            return [Sample(one, patients[row], model.score_fields([Field(rgb)])[0])]
        return [
            Sample(one, patients[row], model.score_fields([field])[0], truth, box)
            for field, truth, box in _fields_of(rgb, mask, model)
        ]

    scored = track(in_threads(samples_of, range(len(images))), "Scoring", len(images))
    return [sample for samples in scored for sample in samples]


def _fields_of(
    rgb: np.ndarray, mask: np.ndarray, model: Model
) -> Iterator[tuple[Field, float, tuple[float, float, float, float]]]:
    """Those fields of which the mask mostly says whether they are carcinoma."""
    (height, width), margin = rgb.shape[:2], model.trained.method.margin_px
    may_be_carcinoma, may_be_other = (
        mask & CARCINOMA > 0,
        mask & (Classes.NONE | Classes.BENIGN) > 0,
    )
    known = shares_on_grid(may_be_carcinoma != may_be_other, (height, width))
    carcinoma = shares_on_grid(may_be_carcinoma & ~may_be_other, (height, width))
    padded = np.pad(rgb, [(margin, margin), (margin, margin), (0, 0)], mode="symmetric")
    side = round(FIELD_UM / model.mpp)
    for (top, bottom), (left, right) in product(_spans(height, side), _spans(width, side)):
        inside = known[top:bottom, left:right]
        if inside.mean() >= _LEAST_KNOWN:
            pixels = padded[top : bottom + 2 * margin, left : right + 2 * margin]
            truth = 100 * float(carcinoma[top:bottom, left:right].sum() / inside.sum())
            box = left / width, top / height, right / width, bottom / height
            yield Field(np.ascontiguousarray(pixels), inside, margin), min(100, truth), box


def _spans(length: int, side: int) -> list[tuple[int, int]]:
    """A remainder of under half a field is left out."""
    starts = range(0, max(1, length - side // 2 + 1), side)
    return [(start, min(length, start + side)) for start in starts]

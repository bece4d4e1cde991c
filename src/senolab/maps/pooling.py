"""From fields, and from regions that a pathologist has set, to a bed's numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from senolab.maps.detection import sure_percent
from senolab.maps.fields import CLASS_COLUMNS, has_classes
from senolab.models.uncertainty import Uncertainty, from_angle, to_angle


def format_percent(percent: float) -> str:
    """A trace of tumour decides the class, so it must never be shown as 0.0%."""
    if percent >= 0.1 or percent == 0:
        return f"{percent:.1f}%"
    return f"{np.format_float_positional(percent, 2, fractional=False, trim='-')}%"


@dataclass(frozen=True)
class BedEstimate:
    """A bed's mean cellularity with its 90% interval.

    In situ and uncertain are parts of the carcinoma, and benign is a part of the bed. They are
    None where the model cannot tell.
    """

    cellularity_percent: float
    low_percent: float
    high_percent: float
    tumour_detected: bool
    in_situ_percent: float | None = None
    uncertain_percent: float | None = None
    benign_percent: float | None = None

    def class_shares(self) -> dict[str, float | None]:
        shares = {name: getattr(self, name) for name in CLASS_COLUMNS}
        return {name: None if share is None else round(share, 4) for name, share in shares.items()}

    @property
    def classes_text(self) -> str:
        if self.benign_percent is None:
            return ""
        benign = f"Benign epithelium: {self.benign_percent:.1f}% of the area"
        if not self.tumour_detected:
            return benign
        return (
            f"Of the carcinoma, {self.in_situ_percent:.0f}% is in situ, and "
            f"{self.uncertain_percent:.0f}% may be benign. {benign}"
        )


@dataclass(frozen=True, eq=False)
class BedParts:
    """A value for each part of a bed. `least` and `most` are where its interval starts from."""

    area_mm2: np.ndarray
    percent: np.ndarray
    least_percent: np.ndarray
    most_percent: np.ndarray
    in_situ_percent: np.ndarray
    benign_percent: np.ndarray
    is_set: np.ndarray

    @property
    def pooled_in_situ_percent(self) -> float:
        """Of all the carcinoma, and 0 where there is none."""
        carcinoma = self.percent * self.area_mm2
        return _dot(self.in_situ_percent, carcinoma) / float(carcinoma.sum() or 1)

    @classmethod
    def of_fields(cls, amounts: np.ndarray, field_mm2: float) -> Self:
        percent, unknown = amounts["percent"], np.full(len(amounts), np.nan)
        return cls(
            area_mm2=amounts["share"] * field_mm2,
            percent=percent,
            least_percent=sure_percent(amounts),
            most_percent=np.where(percent > 0, percent, amounts["raw_percent"]),
            in_situ_percent=amounts["in_situ_percent"] if has_classes(amounts) else unknown,
            benign_percent=amounts["benign_percent"] if has_classes(amounts) else unknown,
            is_set=np.zeros(len(amounts), bool),
        )

    @classmethod
    def certain(
        cls, areas_mm2: ArrayLike, percent: ArrayLike, in_situ: ArrayLike = 0, benign: ArrayLike = 0
    ) -> Self:
        """What a pathologist has set has no interval."""
        areas, percent, in_situ, benign = np.broadcast_arrays(areas_mm2, percent, in_situ, benign)
        return cls(areas, percent, percent, percent, in_situ, benign, np.ones(len(areas), bool))

    @classmethod
    def join(cls, several: Iterable[Self]) -> Self:
        columns = zip(*(vars(parts).values() for parts in several), strict=True)
        return cls(*(np.concatenate(column) for column in columns))


def estimate_bed(parts: BedParts, uncertainty: Uncertainty, tumour_detected: bool) -> BedEstimate:
    """The mean by area. Unless tumour was detected, its interval reaches down to 0."""
    if not parts.area_mm2.sum() > 0:
        return BedEstimate(0.0, 0.0, 100.0, False)
    weights = parts.area_mm2 / parts.area_mm2.sum()
    margin = uncertainty.mean_margin(weights[~parts.is_set])

    def shifted_mean(percent: np.ndarray, shift: float) -> float:
        return _dot(np.where(parts.is_set, percent, from_angle(to_angle(percent) + shift)), weights)

    mean = min(100.0, _dot(parts.percent, weights))
    low = min(mean, shifted_mean(parts.least_percent, -margin)) if tumour_detected else 0.0
    high = max(mean, shifted_mean(parts.most_percent, margin))
    if np.isnan(parts.benign_percent).any():
        return BedEstimate(mean, low, high, tumour_detected)
    carcinoma = parts.percent * weights / (mean or 1)
    in_situ = min(100.0, _dot(parts.in_situ_percent, carcinoma))
    uncertain = 100 * _dot(parts.percent - parts.least_percent, weights) / (mean or 1)
    benign = _dot(parts.benign_percent, weights)
    return BedEstimate(mean, low, high, tumour_detected, in_situ, uncertain, benign)


def _dot(values: np.ndarray, weights: np.ndarray) -> float:
    """Not with `@`, whose threads take many times longer to wake than the sum takes."""
    return float((values * weights).sum())

"""A metric with its interval, and the one bootstrap: patients are resampled, not rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 2000
FEW_PATIENTS = 10
"""With fewer patients than this, a resampled interval is too narrow, and results say so."""


@dataclass(frozen=True)
class Metric:
    """A value and its 95% interval. What is undefined is None."""

    value: float | None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, value: float, low: float = math.nan, high: float = math.nan) -> Self:
        return cls(*(float(x) if math.isfinite(x) else None for x in (value, low, high)))

    @classmethod
    def from_resamples(cls, value: float, resampled: ArrayLike) -> Self:
        """Take the percentile interval of the resamples in which the metric was defined."""
        defined = np.asarray(resampled, float)
        defined = defined[np.isfinite(defined)]
        if len(defined) < 2 or not math.isfinite(value):
            return cls.of(value)
        return cls.of(value, *np.percentile(defined, [2.5, 97.5]))

    def __format__(self, spec: str) -> str:
        spec = spec or ".3f"
        if self.value is None:
            return "undefined"
        if self.low is None or self.high is None:
            return f"{self.value:{spec}}"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)


def patient_draws(patients: int, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """Yield, for each resample, how often each patient was drawn. One patient gives none."""
    rng = np.random.default_rng(seed)
    for _ in range(resamples if patients > 1 else 0):
        yield np.bincount(rng.integers(patients, size=patients), minlength=patients)


def two_sided_p(differences: ArrayLike) -> float | None:
    """The p-value of no difference, from the differences in paired resamples."""
    defined = np.asarray(differences, float)
    defined = defined[np.isfinite(defined)]
    if not len(defined):
        return None
    beyond = min((defined <= 0).sum(), (defined >= 0).sum())
    return float(min(1, 2 * (beyond + 1) / (len(defined) + 1)))

"""How safe and how useful it was to clear patients without reading their images."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv

from senolab.metrics.bootstrap import Metric


@dataclass(frozen=True, repr=False)
class Clearance:
    """Counts of patients, and the shares that follow, with exact (Clopper–Pearson) intervals."""

    patients: int
    cancers: int
    cleared: int
    cancers_cleared: int

    @classmethod
    def of(cls, read: np.ndarray, cancer: np.ndarray) -> Self:
        return cls(len(read), int(cancer.sum()), int((~read).sum()), int((cancer & ~read).sum()))

    @property
    def sensitivity(self) -> Metric:
        """The share of patients with cancer who are read."""
        return _share(self.cancers - self.cancers_cleared, self.cancers)

    @property
    def share_cleared(self) -> Metric:
        return _share(self.cleared, self.patients)

    @property
    def precision(self) -> Metric:
        """The share of the patients read who have cancer."""
        return _share(self.cancers - self.cancers_cleared, self.patients - self.cleared)

    def to_json(self) -> dict[str, Any]:
        shares = ("sensitivity", "share_cleared", "precision")
        return asdict(self) | {name: asdict(getattr(self, name)) for name in shares}

    def __repr__(self) -> str:
        low = self.sensitivity.low
        bound = "" if low is None else f"; on new patients it may be as low as {low:.1%}"
        return (
            f"cleared: {self.cleared:,} of {self.patients:,} patients, {self.share_cleared:.1%}\n"
            f"cancers missed: {self.cancers_cleared:,} of {self.cancers:,}\n"
            f"sensitivity: {self.sensitivity:.1%}{bound}\n"
            f"precision: {self.precision:.1%}"
        )


def _share(count: int, total: int) -> Metric:
    if not total:
        return Metric(None)
    low = betaincinv(count, total - count + 1, 0.025) if count else 0
    high = betaincinv(count + 1, total - count, 0.975) if count < total else 1
    return Metric.of(count / total, low, high)

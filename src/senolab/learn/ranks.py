"""Ranks against stored reference values, so that a row's rank does not depend on its batch."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

_MOST_KNOTS = 1000
_NORMAL_SCORES = np.linspace(-3.5, 3.5, 57)


@dataclass(frozen=True, eq=False)
class ReferenceRanks:
    """The share of reference scores below a score, rising strictly even beyond their range."""

    knots: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, reference: np.ndarray) -> Self:
        values, counts = np.unique(reference, return_counts=True)
        shares = (np.cumsum(counts) - counts / 2) / len(reference)
        # Knots are densest at the top, where a FROC window looks.
        from_top = np.geomspace(1, len(values), _MOST_KNOTS).round().astype(int)
        kept = np.unique(len(values) - from_top)
        return cls(values[kept], shares[kept])

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        beyond = scores - np.clip(scores, self.knots[0], self.knots[-1])
        outside = np.arctan(beyond / (np.ptp(self.knots) or 1)) * 2 / np.pi
        room = np.where(beyond > 0, 1 - self.shares[-1], self.shares[0])
        return np.interp(scores, self.knots, self.shares) + outside * room


@dataclass(frozen=True, eq=False)
class NormalScores:
    """Makes each feature bell-shaped through its quantiles. A missing value becomes the median."""

    quantiles: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        known = (column[~np.isnan(column)] for column in X.T)
        shares = ndtr(_NORMAL_SCORES)
        return cls(np.array([np.quantile(np.sort(v) if len(v) else [0], shares) for v in known]))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        scores = np.empty(X.shape, order="F")
        for feature, quantiles in enumerate(self.quantiles):
            # A value that fills several quantiles gets the median of their scores.
            knots, first, counts = np.unique(quantiles, return_index=True, return_counts=True)
            ends = ndtr(_NORMAL_SCORES[[first, first + counts - 1]])
            at_knots = np.interp(ends.mean(axis=0), ndtr(_NORMAL_SCORES), _NORMAL_SCORES)
            scores[:, feature] = np.interp(X[:, feature], knots, at_knots)
        scores[np.isnan(X)] = 0
        return np.ascontiguousarray(scores)

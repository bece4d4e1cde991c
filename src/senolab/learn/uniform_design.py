"""Nested uniform design (Huang et al. 2007): a search for an RBF machine's C and gamma."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from senolab.progress import track

THOROUGH, QUICK = (13, 9), (9, 5)
"""The number of points in the first and the second stage."""

# The levels of (C, gamma), from 1 to the design's size. Each design begins with its centre.
_DESIGNS = {
    13: [(7, 7), (5, 4), (12, 3), (2, 11), (9, 10), (6, 13), (3, 2), (11, 12), (13, 8), (10, 5),
         (1, 6), (4, 9), (8, 1)],
    9: [(5, 5), (1, 4), (7, 8), (2, 7), (3, 2), (9, 6), (8, 3), (6, 1), (4, 9)],
    5: [(3, 3), (1, 2), (2, 5), (4, 1), (5, 4)],
}  # fmt: skip
_MOST_ROWS_COMPARED = 2000


class DesignPoint(NamedTuple):
    C: float
    gamma: float
    merit: float


def gamma_range(X: np.ndarray, seed: int = 0) -> tuple[float, float]:
    """The gammas at which the kernel of the closest distinct pair of rows is 0.999 and 0.15.

    A pair of near-duplicates would push the whole range to where the kernel sees no neighbour
    at all, so the pair counts as at least a hundredth of the mean squared distance apart.
    """
    rows = np.random.default_rng(seed).permutation(len(X))[:_MOST_ROWS_COMPARED]
    squared = euclidean_distances(np.unique(X[rows], axis=0).astype(float), squared=True)
    pairs = squared[np.triu_indices(len(squared), 1)]
    closest = max(pairs.min(), pairs.mean() / 100) if pairs.any() else 1.0
    return -np.log(0.999) / closest, -np.log(0.15) / closest


def nested_search(
    merit: Callable[[float, float], float],
    gammas: tuple[float, float],
    costs: tuple[float, float] = (0.01, 10_000.0),
    stages: tuple[int, int] = THOROUGH,
) -> list[DesignPoint]:
    """Maximise `merit(C, gamma)`. Return every trial, the best first.

    The second stage searches a box half as wide (in logarithms), centred on the first's best.
    """
    low, high = np.log2([costs, gammas]).T
    centre, width = (low + high) / 2, high - low
    trials: list[DesignPoint] = []
    for size in stages:
        levels = np.array(_DESIGNS[size][1:] if trials else _DESIGNS[size])
        points = 2 ** (centre + ((levels - 1) / (size - 1) - 0.5) * width)
        for C, gamma in track(points.tolist(), "Tuning C and gamma"):
            trials.append(DesignPoint(C, gamma, merit(C, gamma)))
        trials.sort(key=lambda trial: -trial.merit)
        centre, width = np.log2(trials[0][:2]), width / 2
    return trials

"""The first stage of `default`: how much a candidate looks like a lesion, for its image."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from senolab.learn.landmarks import KernelSum, LandmarkMap
from senolab.learn.newton import Line, fit_linear, logistic
from senolab.learn.ranks import NormalScores

LINEAR_COSTS = (0.15, 0.6, 2.4)
KERNEL_COSTS = (20.0, 100.0, 500.0)

_NEGATIVE_WEIGHT = 10
"""Each target weighs 1, and all negatives together this many times as much as all targets."""
_NEGATIVES_PER_POSITIVE, _FEWEST_NEGATIVES = 10, 4000
_LANDMARKS = 400
_PRIOR_CANDIDATES = 2
"""An image's mean is drawn toward the overall mean, as if it had this many typical candidates."""


@dataclass(frozen=True, eq=False)
class Appearance:
    """Logistic models, linear and kernel, on features and their contrast with the image's mean."""

    normal_scores: NormalScores
    lines: list[Line]
    kernels: list[KernelSum]

    def __call__(self, X: np.ndarray, image: np.ndarray) -> np.ndarray:
        """A column of scores for each line, and then for each kernel."""
        described = _describe(self.normal_scores(X), image)
        squared = _with_squares(described)
        columns = [line(squared) for line in self.lines] + [k(described) for k in self.kernels]
        return np.column_stack(columns)


def fit_appearance(
    X: np.ndarray,
    image: np.ndarray,
    target: np.ndarray,
    seed: int,
    linear_costs: tuple[float, ...] = LINEAR_COSTS,
    kernel_costs: tuple[float, ...] = KERNEL_COSTS,
) -> Appearance:
    """Fit a model for each cost. `target` numbers each positive's target; a negative has −1."""
    normal_scores = NormalScores.of(X)
    described = _describe(normal_scores(X), image).astype(np.float32)
    rng, scores = np.random.default_rng(seed), None
    for _ in range(2):
        rows, weights = _weighted_sample(target, scores, rng)
        pilot = fit_linear(described[rows], target[rows] >= 0, LINEAR_COSTS[1] * weights, logistic)
        scores = described @ pilot.weights.astype(np.float32)
    rows, weights = _weighted_sample(target, scores, rng)
    described, positive = described[rows], target[rows] >= 0
    squared, gamma = _with_squares(described), 0.5 / (float(described.var(axis=0).sum()) or 1)
    mapped = LandmarkMap(described.astype(float), positive, gamma, _LANDMARKS, seed)
    kernels = (fit_linear(mapped.features, positive, C * weights, logistic) for C in kernel_costs)
    return Appearance(
        normal_scores,
        [fit_linear(squared, positive, C * weights, logistic) for C in linear_costs],
        [mapped.as_kernel_sum(line) for line in kernels],
    )


def _describe(normal: np.ndarray, image: np.ndarray) -> np.ndarray:
    members = sparse.csr_array((np.ones(len(image)), (image, np.arange(len(image)))))
    means = (members @ normal) / (members.sum(axis=1)[:, None] + _PRIOR_CANDIDATES)
    return np.hstack([normal, normal - means[image]])


def _with_squares(described: np.ndarray) -> np.ndarray:
    return np.hstack([described, np.square(described[:, : described.shape[1] // 2]) / 2])


def _weighted_sample(
    target: np.ndarray, scores: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to fit, with their weights: every positive, the hard negatives, and some easy ones.

    One hit finds a target, so its weight goes mostly to the candidates that already score best.
    """
    positives, negatives = np.flatnonzero(target >= 0), np.flatnonzero(target < 0)
    targets, number = np.unique(target[positives], return_inverse=True)
    count = max(_FEWEST_NEGATIVES, _NEGATIVES_PER_POSITIVE * len(positives))
    odds, hard = np.ones(len(positives)), negatives[:0]
    if scores is not None:
        odds = np.exp(np.maximum(scores[positives].astype(float) - scores[positives].max(), -50))
        hard = negatives[np.argsort(-scores[negatives], kind="stable")[: count // 2]]
    easy = rng.permutation(np.setdiff1d(negatives, hard))
    drawn = easy[: count - len(hard)]
    each = _NEGATIVE_WEIGHT * len(targets) / len(negatives)
    weights = [
        odds / np.bincount(number, odds)[number],
        np.full(len(hard), each),
        np.full(len(drawn), each * len(easy) / max(1, len(drawn))),
    ]
    return np.concatenate([positives, hard, drawn]), np.concatenate(weights)

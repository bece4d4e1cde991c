"""Learning to order rows from their levels: Ranking SVM, and RankNet's loss."""

from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


def ranking_svm_weights(X: np.ndarray, levels: np.ndarray, cost: float) -> np.ndarray:
    """Minimise ½‖w‖² + cost × the hinge loss of every pair on different levels (Joachims 2002).

    The pairs are counted by sorting, and never listed.
    """
    spread = np.maximum(X.std(axis=0, dtype=float), 1e-9)
    scaled = (X - X.mean(axis=0)) / spread
    splits = [(np.flatnonzero(levels == k), np.flatnonzero(levels < k)) for k in np.unique(levels)]
    pairs = max(1, sum(len(upper) * len(lower) for upper, lower in splits))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, pull, violated = scaled @ weights, np.zeros(len(X)), 0
        for upper, lower in splits:
            needed = scores[upper] - 1
            too_near = len(lower) - np.searchsorted(np.sort(scores[lower]), needed, "right")
            pull[upper] -= too_near
            pull[lower] += np.searchsorted(np.sort(needed), scores[lower], "left")
            violated += too_near.sum()
        penalty = weights / spread**2 / cost
        value = violated + pull @ scores + weights @ penalty / 2
        return value / pairs, (pull @ scaled + penalty) / pairs

    start, options = np.zeros(X.shape[1]), {"maxiter": 500, "gtol": 1e-9}
    return minimize(loss, start, jac=True, method="BFGS", options=options).x / spread


def ranknet_slopes(scores: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and second derivatives of RankNet's loss over pairs from adjacent levels."""
    gradient, hessian = np.zeros(len(scores)), np.zeros(len(scores))
    scores = scores.astype(np.float32)
    for lower, level in pairwise(np.flatnonzero(levels == k) for k in np.unique(levels)):
        for upper in np.array_split(level, 1 + len(level) * len(lower) // 1_000_000):
            wrong = expit(scores[lower] - scores[upper, None])
            gradient[upper] -= wrong.sum(axis=1)
            gradient[lower] += wrong.sum(axis=0)
            wrong *= 1 - wrong
            hessian[upper] += wrong.sum(axis=1)
            hessian[lower] += wrong.sum(axis=0)
    return gradient, hessian

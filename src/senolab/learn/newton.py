"""Weighted linear classifiers by Newton's method, for many rows and a few hundred features.

scikit-learn's linear SVMs copy the rows into a sparse form four times as large, and crawl at the
large C that a search tries. This takes about ten passes whatever C is.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

Loss = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""A convex loss's slope and curvature at each margin."""

_MOST_STEPS = 40
_BLOCK_ROWS = 8192


@dataclass(frozen=True, eq=False)
class Line:
    """offset + Σ weight × feature."""

    weights: np.ndarray
    offset: float

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return X @ self.weights + self.offset


def rounded_hinge(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The SVM's loss, with its corner rounded between margins 0.5 and 1.5 (Chapelle 2007)."""
    return np.clip(margins - 1.5, -1, 0), (np.abs(margins - 1) < 0.5).astype(float)


def logistic(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    wrong = expit(-margins)
    return -wrong, wrong * (1 - wrong)


def fit_linear(X: np.ndarray, positive: np.ndarray, costs: np.ndarray, loss: Loss) -> Line:
    """Minimise |weights|² / 2 + Σ cost × loss(margin)."""
    signs = np.where(positive, 1.0, -1.0)
    weights, offset, margins = np.zeros(X.shape[1]), 0.0, np.zeros(len(X))
    for _ in range(_MOST_STEPS):
        slopes, curvatures = loss(margins)
        pulls = costs * slopes * signs
        gradient = np.append(weights + pulls.astype(X.dtype) @ X, pulls.sum())
        step = -np.linalg.solve(_hessian(X, costs * curvatures), gradient)
        shifts = signs * (X @ step[:-1].astype(X.dtype) + step[-1])
        length = _step_length(weights, step[:-1], margins, shifts, costs, loss)
        weights, offset = weights + length * step[:-1], offset + length * step[-1]
        margins += length * shifts
        if length * np.abs(shifts).max() <= 0.01 * margins.std():
            break
    return Line(weights, float(offset))


def _hessian(X: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
    hessian = np.eye(X.shape[1] + 1)
    curved = np.flatnonzero(curvatures > 1e-9 * curvatures.max())
    for start in range(0, len(curved), _BLOCK_ROWS):
        rows = curved[start : start + _BLOCK_ROWS]
        block = np.column_stack([X[rows], np.ones(len(rows), X.dtype)])
        block *= np.sqrt(curvatures[rows, None]).astype(X.dtype)
        hessian += block.T @ block
    return hessian


def _step_length(
    weights: np.ndarray,
    step: np.ndarray,
    margins: np.ndarray,
    shifts: np.ndarray,
    costs: np.ndarray,
    loss: Loss,
) -> float:
    pulls = costs * shifts

    def slope(length: float) -> float:
        return (weights + length * step) @ step + pulls @ loss(margins + length * shifts)[0]

    if slope(0) >= 0:
        return 0.0
    longest = 1.0
    while slope(longest) < 0 and longest < 1e9:
        longest *= 4
    return brentq(slope, 0, longest, xtol=1e-30, rtol=0.01, disp=False) if longest < 1e9 else 1.0

"""Logistic regression that remembers how sure it is, so that it can learn on without its data."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

_MOST_STEPS, _SMALLEST_MOVE = 50, 1e-4


@dataclass(frozen=True, eq=False)
class Logistic:
    """The last of the `weights` is the intercept. `precision` is the loss's curvature at them."""

    weights: np.ndarray
    precision: np.ndarray

    @classmethod
    def untaught(cls, features: int, penalty: float) -> Self:
        return cls(np.zeros(features + 1), penalty * np.eye(features + 1, dtype=np.float32))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """The log-odds of each row."""
        return X @ self.weights[:-1] + self.weights[-1]

    def taught(self, X: np.ndarray, is_positive: np.ndarray, row_weights: np.ndarray) -> Self:
        """Newton's method. What was learned before acts as a Gaussian prior."""
        rows, weights = np.column_stack([X, np.ones(len(X))]), self.weights

        def loss(weights: np.ndarray) -> float:
            logits, moved = rows @ weights, weights - self.weights
            errors = np.logaddexp(0, logits) - is_positive * logits
            return float(row_weights @ errors + moved @ self.precision @ moved / 2)

        for _ in range(_MOST_STEPS):
            chances = expit(rows @ weights)
            slope = (row_weights * (chances - is_positive)) @ rows
            slope += self.precision @ (weights - self.weights)
            precision = self.precision + (rows.T * row_weights * chances * (1 - chances)) @ rows
            move, before = np.linalg.solve(precision, slope), loss(weights)
            while loss(weights - move) > before and np.abs(move).max() > _SMALLEST_MOVE:
                move /= 2
            weights = weights - move
            if np.abs(move).max() <= _SMALLEST_MOVE:
                break
        return type(self)(weights, precision.astype(np.float32))

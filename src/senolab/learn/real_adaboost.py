"""Real AdaBoost over CART (Schapire and Singer 1999), and its MDV variant (Lo et al. 2008)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from senolab.learn.cart import CartGrower
from senolab.learn.trees import Trees
from senolab.learn.two_classes import TwoClassScorer, share_of_patient


class RealAdaBoost(TwoClassScorer):
    """Adds `rounds` trees of at most `splits` splits, each to lower Σ exp(−target × score).

    A negative's target is −1 and a positive's +1. Given `patients`, a positive's target is
    1 / (her positives): the modified dependent variable, MDV.

    >>> RealAdaBoost().fit([[0], [1], [2], [9]], [0, 0, 0, 1]).predict([[1], [8]])
    array([0, 1])
    """

    def __init__(self, rounds: int = 50, splits: int = 2) -> None:
        self.rounds = rounds
        self.splits = splits

    def fit(self, X: ArrayLike, y: ArrayLike, patients: ArrayLike | None = None) -> Self:
        features, positive = self._training_data(X, y)
        targets = np.where(positive, share_of_patient(positive, patients), -1.0)
        levels, level_of_row = np.unique(targets, return_inverse=True)
        grower, exponents = CartGrower(features, positive), np.zeros(len(targets))
        roots, table = [], list[tuple[int, float, bool, int, int, float]]()
        for _ in range(self.rounds):
            weights = np.exp(exponents - exponents.max())
            weights /= weights.sum()
            nodes = grower.grow(weights * np.abs(targets), self.splits)
            roots.append(root := len(table))
            for node in nodes:
                if node.children:
                    left, right = (root + nodes.index(child) for child in node.children)
                    test = node.feature, grower.threshold(node), node.missing_goes_left
                    table.append((*test, left, right, 0.0))
                else:
                    sums = np.bincount(level_of_row[node.rows], weights[node.rows], len(levels))
                    value = _leaf_value(levels, sums, smoothing=1 / len(targets))
                    exponents[node.rows] -= targets[node.rows] * value
                    table.append((-1, 0.0, False, -1, -1, value))
        self.trees_ = Trees(np.array(roots), *map(np.array, zip(*table, strict=True)))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        features = self._scoring_data(X)
        return self.trees_.predict(features)

    def scores_by_round(self, X: ArrayLike) -> np.ndarray:
        """A column for each round: the scores had boosting stopped there."""
        features = self._scoring_data(X)
        return np.cumsum(self.trees_.leaf_values(features), axis=1)


def _leaf_value(targets: np.ndarray, weights: np.ndarray, smoothing: float) -> float:
    """Minimise the leaf's loss, with a little weight added to each class to keep it finite.

    For targets of ±1 this is ½ ln((W₊ + smoothing) / (W₋ + smoothing)).
    """

    def slope(value: float) -> float:
        return 2 * smoothing * np.sinh(value) - (weights * targets) @ np.exp(-targets * value)

    return brentq(slope, -40, 40, xtol=1e-10)

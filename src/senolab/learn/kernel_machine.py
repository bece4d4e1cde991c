"""A fitted RBF support vector machine as plain arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class KernelMachine:
    support: np.ndarray
    dual: np.ndarray
    intercept: float
    gamma: float

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """Take over scikit-learn's SVR, or its SVC of two classes."""
        support = fitted.support_vectors_
        return cls(support, fitted.dual_coef_[0], float(fitted.intercept_[0]), float(fitted.gamma))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        blocks = np.array_split(np.asarray(X, float), 1 + len(X) // 500)
        lengths = np.square(self.support).sum(axis=1)
        distances = (np.square(x).sum(axis=1)[:, None] - 2 * x @ self.support.T for x in blocks)
        sums = [np.exp(-self.gamma * (part + lengths)) @ self.dual for part in distances]
        return np.concatenate(sums) + self.intercept

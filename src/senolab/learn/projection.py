"""Principal components as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Projection:
    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, components: int, seed: int) -> Self:
        from sklearn.decomposition import PCA

        with np.errstate(invalid="ignore"):  # identical rows explain 0 of 0 variance
            pca = PCA(min(components, *X.shape), random_state=seed).fit(X)
        return cls(pca.mean_.astype(np.float32), pca.components_.astype(np.float32))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean) @ self.axes.T

"""Standardising network features, of which some hardly ever fire."""

import numpy as np


def centre_and_spread(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spread has a floor, or rounding noise in a quiet feature would count as signal."""
    spread = X.std(axis=0, dtype=np.float32)
    return X.mean(axis=0, dtype=np.float32), np.maximum(spread, np.median(spread) / 4 + 1e-6)

"""A two-class ROC curve, with the rates at one threshold."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Roc:
    false_positive_rates: np.ndarray
    sensitivities: np.ndarray
    auc: float
    accuracy: float
    sensitivity: float
    specificity: float

    def rates(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("accuracy", "sensitivity", "specificity")}

    def __str__(self) -> str:
        return ", ".join(f"{name} {rate:.0%}" for name, rate in self.rates().items())


def roc(positive: np.ndarray, scores: np.ndarray, threshold: float) -> Roc:
    """Both classes must occur. A score at or over `threshold` says positive."""
    from sklearn.metrics import roc_curve

    false_rates, true_rates, _ = roc_curve(positive, np.asarray(scores, float))
    right = (scores >= threshold) == positive
    rates = (float(part.mean()) for part in (right, right[positive], right[~positive]))
    return Roc(false_rates, true_rates, roc_area(positive, scores), *rates)


def roc_area(positive: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a positive outscores a negative, with half for a tie. NaN without both."""
    hits, others = scores[positive != 0], np.sort(scores[positive == 0])
    if not (pairs := len(hits) * len(others)):
        return np.nan
    below = np.searchsorted(others, hits).sum() + np.searchsorted(others, hits, "right").sum()
    return float(below / 2 / pairs)

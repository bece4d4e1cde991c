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
    from sklearn.metrics import auc, roc_curve

    false_rates, true_rates, _ = roc_curve(positive, np.asarray(scores, float))
    right = (scores >= threshold) == positive
    rates = (float(part.mean()) for part in (right, right[positive], right[~positive]))
    return Roc(false_rates, true_rates, float(auc(false_rates, true_rates)), *rates)

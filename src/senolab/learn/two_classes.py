"""What the classifiers of rare positives share: their checks, weights and feature scale."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


class TwoClassScorer(ClassifierMixin, BaseEstimator):
    """A classifier whose `decision_function` is higher for the second class. X may hold NaN."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags

    def predict(self, X: ArrayLike) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        features, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, index = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} class(es)."
            )
        return features, index == 1

    def _scoring_data(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)


def share_of_patient(positive: np.ndarray, patients: ArrayLike | None) -> np.ndarray:
    """1 / (her positives) for each positive row, and 1 for every other row."""
    shares = np.ones(len(positive))
    if patients is not None:
        _, patient, counts = np.unique(
            np.asarray(patients)[positive], return_inverse=True, return_counts=True
        )
        shares[positive] = 1 / counts[patient]
    return shares


def balanced_weights(positive: np.ndarray, patients: ArrayLike | None = None) -> np.ndarray:
    """Each negative weighs 1, and all positives together as much as all negatives.

    Given `patients`, the positives of each patient together weigh the same.
    """
    weights = share_of_patient(positive, patients)
    weights[positive] *= (~positive).sum() / weights[positive].sum()
    return weights


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Gives each feature mean 0 and spread 1. A missing value becomes the mean."""

    mean: np.ndarray
    gain: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        known = ~np.isnan(X)
        counts = np.maximum(known.sum(axis=0), 1)
        mean = X.sum(axis=0, where=known, dtype=float) / counts
        squares = X - mean
        spread = np.sqrt(np.square(squares, out=squares).sum(axis=0, where=known) / counts)
        # A constant feature's spread is rounding error, and it has taught the model nothing.
        varies = spread > 1e-10 * np.abs(mean)
        return cls(mean, np.divide(1, spread, out=np.zeros_like(spread), where=varies))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        scaled = X - self.mean
        scaled *= self.gain
        scaled[np.isnan(scaled)] = 0
        return scaled

"""`adapted`: a `pb-svm` trained again with the batch's most confident candidates (section 3.2)."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from senolab.cad.candidates import Candidates
from senolab.cad.ranking.methods.svm import PB_SVM, untrained_svm
from senolab.cad.ranking.training import RankerFit, RankingMethod, Training
from senolab.errors import notify
from senolab.learn.balanced_svm import BalancedSVM

PASSED_SHARES = (0, 0.1, 0.3, 1)
"""The thresholds tried: those that pass these shares of the false positives at the window's end."""


@dataclass(frozen=True, eq=False)
class Adapted:
    """An SVM that is trained again for each batch, on its training rows and the batch's surest.

    A candidate that `first` scores over `above` joins as a positive, and under `below` as a
    negative.
    """

    first: BalancedSVM
    features: np.ndarray
    label: np.ndarray
    patient: np.ndarray
    below: float
    above: float

    def score(self, candidates: Candidates) -> np.ndarray:
        notify(
            "`adapted` learns from the batch, so a patient's scores depend on who else is in it."
        )
        return self.score_rows(candidates.features, candidates.group_numbers("patient"))

    def score_rows(self, X: np.ndarray, patient: np.ndarray) -> np.ndarray:
        scores = self.first.decision_function(X)
        sure = (scores > self.above) | (scores < self.below)
        second = clone(self.first).fit(
            np.vstack([self.features, X[sure]]),
            np.append(self.label, scores[sure] > self.above),
            np.append(self.patient, self.patient.max() + 1 + patient[sure]),
        )
        return second.decision_function(X)


def _fit(training: Training) -> RankerFit:
    base, truth = training.fit(PB_SVM), training.truth
    X = training.candidates.features
    label = training.candidates.label
    patient = truth.patient_of_row
    negatives = np.sort(base.held_out[truth.negative_rows])[::-1]
    below = float(np.median(negatives))
    passed = np.array(PASSED_SHARES) * training.settings.window[1] * truth.images
    thresholds = negatives[np.minimum(passed, len(negatives) // 2).astype(int)].tolist()

    def adapted(rows: np.ndarray | slice, aboves: list[float]) -> list[Adapted]:
        known = X[rows], label[rows], patient[rows]
        first = untrained_svm(training, **base.chose).fit(*known)
        return [Adapted(first, *known, below, above) for above in aboves]

    def by_threshold(rows: np.ndarray, out: np.ndarray) -> np.ndarray:
        rankers = adapted(rows, thresholds)
        return np.column_stack([ranker.score_rows(X[out], patient[out]) for ranker in rankers])

    held_out = training.hold_out("adapted", by_threshold).T
    best = np.argmax([training.merit(scores) for scores in held_out])
    above = thresholds[best]
    return RankerFit(
        adapted(slice(None), [above])[0], {"threshold": above}, held_out=held_out[best]
    )


ADAPTED = RankingMethod("adapted", _fit, (Adapted,))

"""`cb-svm` and `pb-svm`: balanced RBF SVMs, tuned by nested uniform design (section 2.1)."""

from functools import partial

import numpy as np

from senolab.cad.ranking.training import Classifier, RankerFit, RankingMethod, Training
from senolab.cad.settings import MAX_EXACT_ROWS
from senolab.learn.balanced_svm import BalancedSVM
from senolab.learn.landmarks import KernelSum
from senolab.learn.two_classes import Standardiser
from senolab.learn.uniform_design import QUICK, THOROUGH, gamma_range, nested_search

LANDMARKS = 400


def untrained_svm(training: Training, C: float, gamma: float) -> BalancedSVM:
    exact = training.settings.exact or len(training.candidates) <= MAX_EXACT_ROWS
    return BalancedSVM(C, gamma, None if exact else LANDMARKS, training.settings.seed)


def _fit(training: Training, by_patient: bool) -> RankerFit:
    X, label = training.candidates.features, training.candidates.label
    patient, held_out = training.truth.patient_of_row, {}

    def trained(C: float, gamma: float, rows: np.ndarray | slice) -> BalancedSVM:
        svm = untrained_svm(training, C, gamma)
        return svm.fit(X[rows], label[rows], patient[rows] if by_patient else None)

    def merit(C: float, gamma: float) -> float:
        held_out[C, gamma] = training.hold_out(
            f"svm {by_patient} {C} {gamma}",
            lambda rows, left_out: trained(C, gamma, rows).decision_function(X[left_out]),
        )
        return training.merit(held_out[C, gamma])

    gammas = gamma_range(Standardiser.of(X)(X), training.settings.seed)
    trials = nested_search(merit, gammas, stages=THOROUGH if len(X) <= MAX_EXACT_ROWS else QUICK)
    C, gamma, _ = trials[0]
    return RankerFit(
        Classifier(trained(C, gamma, slice(None))),
        chose={"C": C, "gamma": gamma},
        tried=dict(zip(("C", "gamma", "area"), np.array(trials).T, strict=True)),
        held_out=held_out[C, gamma],
    )


_STORES = (Classifier, BalancedSVM, Standardiser, KernelSum)
CB_SVM = RankingMethod("cb-svm", partial(_fit, by_patient=False), _STORES)
PB_SVM = RankingMethod("pb-svm", partial(_fit, by_patient=True), _STORES)

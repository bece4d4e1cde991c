"""`stacked`: a linear SVM on three classifiers' scores and the features (section 2.3)."""

from dataclasses import dataclass

import numpy as np

from senolab.cad.candidates import Candidates
from senolab.cad.ranking.methods.averages import THREE
from senolab.cad.ranking.training import Ranker, RankerFit, RankingMethod, Training
from senolab.learn.newton import Line, fit_linear, rounded_hinge
from senolab.learn.two_classes import Standardiser, balanced_weights

COSTS = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)


@dataclass(frozen=True, eq=False)
class Stack:
    members: list[Ranker]
    standardise: Standardiser
    line: Line

    def score(self, candidates: Candidates) -> np.ndarray:
        scores = [member.score(candidates) for member in self.members]
        return self.line(self.standardise(np.column_stack([*scores, candidates.features])))


def _fit(training: Training) -> RankerFit:
    fits = [training.fit(member) for member in THREE]
    X = np.column_stack([*(fit.held_out for fit in fits), training.candidates.features])
    standardise = Standardiser.of(X)
    X, label, patient = standardise(X), training.candidates.label, training.truth.patient_of_row

    def trained(C: float, rows: np.ndarray | slice) -> Line:
        costs = C * balanced_weights(label[rows], patient[rows])
        return fit_linear(X[rows], label[rows], costs, rounded_hinge)

    def by_cost(rows: np.ndarray, left_out: np.ndarray) -> np.ndarray:
        return np.column_stack([trained(C, rows)(X[left_out]) for C in COSTS])

    held_out = dict(zip(COSTS, training.hold_out("stacked", by_cost).T, strict=True))
    C = max(COSTS, key=lambda C: training.merit(held_out[C]))
    ranker = Stack([fit.ranker for fit in fits], standardise, trained(C, slice(None)))
    return RankerFit(ranker, {"C": C}, held_out=held_out[C])


STACKED = RankingMethod("stacked", _fit, (Stack, Standardiser, Line))

"""`adaboost` and `mdv-adaboost`, with splits and rounds chosen by validation (section 2.2)."""

from functools import partial

import numpy as np

from senolab.cad.ranking.training import Classifier, RankerFit, RankingMethod, Training
from senolab.learn.real_adaboost import RealAdaBoost
from senolab.learn.trees import Trees
from senolab.progress import track

SPLITS = (1, 2, 3)
ROUNDS = np.arange(10, 101, 10)


def _fit(training: Training, by_patient: bool) -> RankerFit:
    X, label = training.candidates.features, training.candidates.label
    patient = training.truth.patient_of_row

    def trained(rounds: int, splits: int, rows: np.ndarray | slice) -> RealAdaBoost:
        boost = RealAdaBoost(rounds, splits)
        return boost.fit(X[rows], label[rows], patient[rows] if by_patient else None)

    def by_round(splits: int, rows: np.ndarray, left_out: np.ndarray) -> np.ndarray:
        return trained(ROUNDS[-1], splits, rows).scores_by_round(X[left_out])[:, ROUNDS - 1]

    held_out = np.hstack(
        [
            training.hold_out(f"adaboost {by_patient} {splits}", partial(by_round, splits))
            for splits in track(SPLITS, "Tuning AdaBoost")
        ]
    ).T
    tried = {
        "splits": np.repeat(SPLITS, len(ROUNDS)),
        "rounds": np.tile(ROUNDS, len(SPLITS)),
        "area": np.array([training.merit(scores) for scores in held_out]),
    }
    best = tried["area"].argmax()
    rounds, splits = int(tried["rounds"][best]), int(tried["splits"][best])
    ranker = Classifier(trained(rounds, splits, slice(None)))
    return RankerFit(ranker, {"splits": splits, "rounds": rounds}, tried, held_out[best].copy())


_STORES = (Classifier, RealAdaBoost, Trees)
ADABOOST = RankingMethod("adaboost", partial(_fit, by_patient=False), _STORES)
MDV_ADABOOST = RankingMethod("mdv-adaboost", partial(_fit, by_patient=True), _STORES)

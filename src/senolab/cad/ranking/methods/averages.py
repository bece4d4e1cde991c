"""`average-two`, `average-three` and `weighted-average`: means of ranks (section 2.3)."""

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np

from senolab.cad.candidates import Candidates
from senolab.cad.ranking.methods.adaboost import ADABOOST, MDV_ADABOOST
from senolab.cad.ranking.methods.svm import CB_SVM, PB_SVM
from senolab.cad.ranking.training import Ranker, RankerFit, RankingMethod, Training
from senolab.learn.ranks import ReferenceRanks
from senolab.metrics.froc import Truth, Window

TWO = (PB_SVM, MDV_ADABOOST)
THREE = (CB_SVM, PB_SVM, MDV_ADABOOST)
FOUR = (CB_SVM, PB_SVM, ADABOOST, MDV_ADABOOST)
MOST_WEIGHT = 10


@dataclass(frozen=True, eq=False)
class RankAverage:
    members: list[Ranker]
    ranks: list[ReferenceRanks]
    weights: np.ndarray

    def score(self, candidates: Candidates) -> np.ndarray:
        pairs = zip(self.members, self.ranks, strict=True)
        ranks = [rank(member.score(candidates)) for member, rank in pairs]
        return np.average(ranks, axis=0, weights=self.weights)


def best_weights(ranks: np.ndarray, truth: Truth, window: Window) -> np.ndarray:
    """The whole weights of the columns of `ranks` with the largest area; the most even of a tie."""
    weights = np.array(list(itertools.product(range(MOST_WEIGHT + 1), repeat=ranks.shape[1])))
    weights = weights[np.gcd.reduce(weights, axis=1) == 1]
    shares = weights / weights.sum(axis=1, keepdims=True)
    # Under any weights, more negatives than the window holds lie at or above this floor, so a
    # negative that no member ranks as high cannot change the area.
    worst = np.sort(ranks[truth.negative_rows].min(axis=1))[::-1]
    floor = worst[min(len(worst) - 1, int(window[1] * truth.images) + 1)]
    rows = np.flatnonzero((ranks.max(axis=1) >= floor) | (truth.target_of_row >= 0))
    contenders, ranks = truth.with_rows(rows), ranks[rows]
    areas = np.round([contenders.area(ranks @ share, window) for share in shares], 12)
    return weights[np.lexsort((np.square(shares).sum(axis=1), -areas))[0]]


def _fit(members: tuple[RankingMethod, ...], weighted: bool, training: Training) -> RankerFit:
    fits = [training.fit(member) for member in members]
    ranks = [ReferenceRanks.of(fit.held_out) for fit in fits]
    weights, chose = np.ones(len(members), int), {}
    if weighted:
        held_out = np.column_stack([r(fit.held_out) for r, fit in zip(ranks, fits, strict=True)])
        weights = best_weights(held_out, training.truth, training.settings.window)
        chose = {f"weight of {m.name}": w for m, w in zip(members, weights.tolist(), strict=True)}
    return RankerFit(RankAverage([fit.ranker for fit in fits], ranks, weights), chose)


_STORES = (RankAverage, ReferenceRanks)
AVERAGE_TWO = RankingMethod("average-two", partial(_fit, TWO, False), _STORES)
AVERAGE_THREE = RankingMethod("average-three", partial(_fit, THREE, False), _STORES)
WEIGHTED_AVERAGE = RankingMethod("weighted-average", partial(_fit, FOUR, True), _STORES)

"""`vote`: four classifiers vote on which patients must be read (section 2.4)."""

from dataclasses import dataclass

import numpy as np

from senolab.cad.candidates import Candidates
from senolab.cad.ranking.methods.adaboost import MDV_ADABOOST
from senolab.cad.ranking.methods.genetic import GENETIC
from senolab.cad.ranking.methods.svm import CB_SVM, PB_SVM
from senolab.cad.ranking.training import Ranker, RankerFit, RankingMethod, Training
from senolab.learn.ranks import ReferenceRanks

VOTERS = (MDV_ADABOOST, CB_SVM, PB_SVM, GENETIC)
TOP_PERCENTS = range(1, 101)


@dataclass(frozen=True, eq=False)
class Vote:
    """Each voter gives a vote to a patient whose best candidate would be in the `top_percent` of
    the training patients. A patient with `votes_needed` is read, and the others are cleared."""

    voters: list[Ranker]
    ranks: list[ReferenceRanks]
    top_percent: int
    votes_needed: int

    def score(self, candidates: Candidates) -> np.ndarray:
        """The highest rank that enough voters give the candidate."""
        return np.sort(self._ranks(candidates), axis=1)[:, -self.votes_needed]

    def votes(self, candidates: Candidates) -> np.ndarray:
        """The votes of each patient, in the order of their sorted ids."""
        best = _best(self._ranks(candidates), candidates.group_numbers("patient"))
        return _votes(best, self.top_percent)

    def _ranks(self, candidates: Candidates) -> np.ndarray:
        pairs = zip(self.voters, self.ranks, strict=True)
        return np.column_stack([rank(voter.score(candidates)) for voter, rank in pairs])


def best_rule(ranks: np.ndarray, cancer: np.ndarray) -> tuple[int, int]:
    """The top percent and votes needed that read every cancer and the fewest other patients.

    Of rules that tie, it takes the widest percent, which leaves new patients the most room.
    """
    rules = []
    for percent in TOP_PERCENTS:
        votes = _votes(ranks, percent)
        if needed := int(votes[cancer].min()):
            rules.append(((votes >= needed).sum(), -percent, needed))
    _, percent, needed = min(rules)
    return -percent, needed


def _votes(ranks: np.ndarray, top_percent: int) -> np.ndarray:
    return (ranks >= 1 - top_percent / 100).sum(axis=1)


def _best(scores: np.ndarray, patient: np.ndarray) -> np.ndarray:
    best = np.full((patient.max() + 1, scores.shape[1]), -np.inf)
    np.maximum.at(best, patient, scores)
    return best


def _fit(training: Training) -> RankerFit:
    fits, truth = [training.fit(voter) for voter in VOTERS], training.truth
    patients, patient = np.unique(truth.patient_of_row, return_inverse=True)
    best = _best(np.column_stack([fit.held_out for fit in fits]), patient).T
    ranks = [ReferenceRanks.of(scores) for scores in best]
    held_out = np.column_stack([rank(scores) for rank, scores in zip(ranks, best, strict=True)])
    percent, needed = best_rule(held_out, np.isin(patients, truth.patient_of_target))
    ranker = Vote([fit.ranker for fit in fits], ranks, percent, needed)
    return RankerFit(ranker, {"top percent": percent, "votes needed": needed})


VOTE = RankingMethod("vote", _fit, (Vote, ReferenceRanks))

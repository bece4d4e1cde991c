"""Trains methods from the start on each fold's other patients, and scores the fold with them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from senolab.cad.ranking.clearance import Clearance
from senolab.cad.ranking.methods.vote import Vote
from senolab.cad.ranking.training import RankingMethod, Training, Tuning
from senolab.errors import InputError
from senolab.learn.folds import Fold, patient_folds
from senolab.progress import track


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """`tuning` holds the mean area over the folds, for methods that try the same in every fold."""

    scores: dict[str, np.ndarray]
    tuning: Tuning
    clearance: Clearance | None


def folds_by_patient(training: Training, count: int, fixed: bool = False) -> list[Fold]:
    """Stratified folds. A `fixed` count is one that the user cannot change."""
    candidates = training.candidates
    positive = len(np.unique(candidates.patient[candidates.label]))
    if positive < count:
        remedy = f", or give --folds {positive}" if positive > 2 and not fixed else ""
        raise InputError(
            f"{candidates.source} has {positive} patient(s) with a positive candidate, fewer than "
            f"the {count} folds. Add patients{remedy}."
        )
    patient = training.truth.patient_of_row
    return patient_folds(patient, candidates.label, count, training.settings.seed)


def score_out_of_fold(
    training: Training, methods: list[RankingMethod], folds: list[Fold]
) -> OutOfFold:
    """Within a fold, the methods share the fits of those that they build on."""
    candidates, truth = training.candidates, training.truth
    scores = {method.name: np.empty(len(candidates)) for method in methods}
    read, voted = np.zeros(len(truth.images_of_patient), bool), False
    tables = defaultdict(list)
    for number, (rows, left_out) in enumerate(track(folds, "Folds")):
        part = training.part(rows, f"fold {number} of {len(folds)}")
        # A patient is scored whole, also where a study of leaks has split her between folds.
        patients = np.unique(truth.patient_of_row[left_out])
        whole = np.flatnonzero(np.isin(truth.patient_of_row, patients))
        batch = candidates.take(whole).without_truth()
        for method in methods:
            fit = part.fit(method)
            scores[method.name][left_out] = fit.poolable_scores(batch)[np.isin(whole, left_out)]
            if isinstance(fit.ranker, Vote):
                read[patients], voted = fit.ranker.votes(batch) >= fit.ranker.votes_needed, True
        for name, table in part.tuning.items():
            tables[name].append(table)
    cancer = np.isin(np.arange(len(read)), truth.patient_of_target)
    return OutOfFold(scores, _mean_tuning(tables), Clearance.of(read, cancer) if voted else None)


def _mean_tuning(tables: dict[str, list[dict[str, np.ndarray]]]) -> Tuning:
    tuning = {}
    for name, (first, *others) in tables.items():
        settings = first.keys() - {"area"}
        if all(np.array_equal(first[key], other[key]) for key in settings for other in others):
            tuning[name] = first | {"area": np.mean([t["area"] for t in tables[name]], axis=0)}
    return tuning

"""The one splitter: folds that never put a patient on both sides."""

import numpy as np
from numpy.typing import ArrayLike

from senolab.errors import InputError

Fold = tuple[np.ndarray, np.ndarray]
"""Row numbers to train on, and row numbers to test on."""


def patient_folds(patients: ArrayLike, outcome: ArrayLike, count: int, seed: int) -> list[Fold]:
    """Split rows into `count` folds of patients, or one a patient where there are fewer.

    Patients are ordered by their highest outcome and dealt out in shuffled rounds, so each fold
    gets its share of cancers, or of high and low cellularity. Row order does not matter.
    """
    names, patient_of_row = np.unique(np.asarray(patients), return_inverse=True)
    if count < 2:
        raise InputError(f"{count} fold leaves nothing to test on. Ask for 2 or more.")
    if len(names) < 2:
        raise InputError("All rows are from one patient, so none can be held out. Add patients.")
    count = min(count, len(names))
    highest = np.full(len(names), -np.inf)
    np.maximum.at(highest, patient_of_row, np.asarray(outcome, float))
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.random(len(names)), -highest))
    rounds = [rng.permutation(count) for _ in range(0, len(names), count)]
    fold_of_patient = np.empty(len(names), int)
    fold_of_patient[order] = np.concatenate(rounds)[: len(names)]
    fold_of_row = fold_of_patient[patient_of_row]
    return [
        (np.flatnonzero(fold_of_row != k), np.flatnonzero(fold_of_row == k)) for k in range(count)
    ]


def site_folds(sites: ArrayLike, patients: ArrayLike) -> list[Fold]:
    """Leave out one site at a time, and with it the rows that its patients have elsewhere."""
    sites, patients = np.asarray(sites), np.asarray(patients)
    if len(np.unique(sites)) < 2:
        raise InputError("All rows are from one site, so none can be left out. Use --by patient.")
    tests = [sites == site for site in np.unique(sites)]
    return [(np.flatnonzero(~np.isin(patients, patients[t])), np.flatnonzero(t)) for t in tests]

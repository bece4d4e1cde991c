"""The FROC area and sensitivities in bootstrap resamples of the patients."""

import numpy as np
from scipy import sparse

from senolab.metrics.bootstrap import patient_draws
from senolab.metrics.froc import Truth, Window, area_under, sensitivity_at


def resample_froc(
    truth: Truth, scores: np.ndarray, window: Window, rates: np.ndarray, resamples: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each resample's area, and its sensitivity at each rate; NaN if it has no target.

    A drawn patient brings all her images, targets and false positives. The draws depend on the
    seed and the number of patients alone, so two detectors' resamples are paired.
    """
    best = truth.best_scores(scores)
    thresholds = np.unique(best[~np.isnan(best)])
    # Count each patient's negatives between thresholds once, so that no resample has to sort.
    rows, patients = truth.negative_rows, len(truth.images_of_patient)
    passed = np.searchsorted(thresholds, scores[rows], side="right")
    negatives = sparse.csr_array(
        (np.ones(len(rows)), (passed, truth.patient_of_row[rows])),
        shape=(len(thresholds) + 1, patients),
    )
    step_of_target = np.searchsorted(thresholds, best)  # NaN sorts last, onto the infinity below
    areas, sensitivities = np.full(resamples, np.nan), np.full((resamples, len(rates)), np.nan)
    for number, drawn in enumerate(patient_draws(patients, resamples, seed)):
        weights = drawn[truth.patient_of_target]
        if weights.any():
            false_positives = np.append(np.cumsum((negatives @ drawn)[:0:-1])[::-1], np.inf)
            costs = false_positives[step_of_target] / (drawn @ truth.images_of_patient)
            areas[number] = area_under(costs, window, weights)
            sensitivities[number] = sensitivity_at(costs, rates, weights)
    return areas, sensitivities

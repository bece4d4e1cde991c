"""From held-out predictions to a model's intervals and detection limit."""

import numpy as np
from numpy.typing import ArrayLike

from senolab.models.uncertainty import COVERAGE, Uncertainty, to_angle

_LIMIT_RANGE_PERCENT = (0.5, 3.0)
"""The top keeps a model with noisy zeros from erasing scattered tumour cells."""
_FEWEST_ZEROS = 3
_SMALLEST_MARGIN = 0.02
_LEAST_SHARED = 0.5


def measure_uncertainty(
    truth: np.ndarray,
    raw: np.ndarray,
    patients: np.ndarray,
    earlier: Uncertainty | None = None,
    more_zeros: ArrayLike = (),
    by_patient: bool = False,
) -> Uncertainty:
    """`earlier` stands in where there are too few tumour-free patches to set a limit by.

    `more_zeros` are the scores of further tumour-free patches, which serve the limit alone.
    With `by_patient`, each patient counts alike towards the margin, however many patches she has.
    """
    zeros = np.append(raw[truth == 0], more_zeros)
    if len(zeros) < _FEWEST_ZEROS and earlier:
        limit = earlier.detection_limit_percent
    else:
        noise = np.percentile(zeros, 90) if len(zeros) >= _FEWEST_ZEROS else 1.0
        limit = float(np.clip(noise, *_LIMIT_RANGE_PERCENT))
    errors = to_angle(np.where(raw > limit, raw, 0)) - to_angle(truth)
    found = _patients_margin(errors, patients) if by_patient else _patches_margin(errors)
    margin = max(_SMALLEST_MARGIN, found)
    shared = margin * _shared_part(errors, patients, by_patient) ** 0.5
    return Uncertainty(margin, shared, limit, earlier.focus_margin if earlier else None)


def _patches_margin(errors: np.ndarray) -> float:
    level = min(1, COVERAGE * (1 + 1 / len(errors)))  # the conformal allowance for a small sample
    return float(np.quantile(np.abs(errors), level, method="higher"))


def _patients_margin(errors: np.ndarray, patients: np.ndarray) -> float:
    """No conformal allowance: among a dozen patients it would let the one worst set the margin."""
    _, patient, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    weights = 1 / sizes[patient]
    return float(np.quantile(np.abs(errors), COVERAGE, method="inverted_cdf", weights=weights))


def _shared_part(errors: np.ndarray, patients: np.ndarray, by_patient: bool) -> float:
    """The share of the squared error that a patient's patches have in common."""
    patient = np.unique(patients, return_inverse=True)[1]
    sizes, sums = np.bincount(patient), np.bincount(patient, errors)
    pairs, squares = sizes * (sizes - 1), np.bincount(patient, np.square(errors))
    if pairs.sum() < 40 or not squares.any():
        return 1.0  # unknown, so none of it is assumed to average out
    pair_weights, patch_weights = (pairs > 0, None) if by_patient else (pairs, sizes)
    common = np.average((np.square(sums) - squares) / np.maximum(pairs, 1), weights=pair_weights)
    square = np.average(squares / sizes, weights=patch_weights)
    return float(np.clip(common / square, _LEAST_SHARED, 1))

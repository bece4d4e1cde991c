"""Signs that a table gives its labels away, as the contest's patient ids did (section 3.3)."""

import re
from dataclasses import replace

import numpy as np
from scipy.stats import ks_2samp

from senolab.cad.candidates import Candidates
from senolab.errors import name_some, notify
from senolab.metrics.roc import roc_area
from senolab.tables.ids import counting_order

SUSPICIOUS_AUC = 0.98
SUSPICIOUS_GAP = 0.25
"""How far apart, in some order, the distributions of patients with and without cancer may lie."""

_MOST_P, _LEAST_Z = 0.001, 4.0


def find_leaks(candidates: Candidates) -> list[str]:
    """Say where the patient id, the row order or one column predicts the label too well."""
    label = candidates.label
    ids, first_row, patient = np.unique(candidates.patient, return_index=True, return_inverse=True)
    cancer = np.bincount(patient, label) > 0
    by_id = np.argsort(sorted(range(len(ids)), key=lambda index: counting_order(ids[index])))
    leaks = []
    if _ordered(by_id, cancer):
        leaks.append(
            "The patient id predicts who has cancer. It is no feature, but features may carry "
            "the same signal, as when cancers and controls come from different sites."
        )
    in_image = _position_in_group(candidates.group_numbers("patient", "image"))
    rows = (np.arange(len(label)), *in_image)
    if _ordered(first_row, cancer) or any(_separates(order, label) for order in rows):
        leaks.append(
            "The order of the rows predicts the label. No method uses it; other tools may."
        )
    revealing = [
        repr(name)
        for name, column in zip(candidates.feature_names, candidates.features.T, strict=True)
        if _reveals(column, label) or _reveals(_patient_means(column, patient), cancer)
    ]
    if revealing:
        leaks.append(
            f"One column alone predicts the label almost perfectly: {name_some(revealing)}. If it "
            "was made with knowledge of the truth, leave it out with --ignore."
        )
    return leaks


def warn_of_leaks(candidates: Candidates) -> list[str]:
    for leak in (leaks := find_leaks(candidates)):
        notify(f"Possible leak in {candidates.source}. {leak}")
    return leaks


def with_patient_id(candidates: Candidates) -> Candidates:
    """Add the last number in the id as a feature, and the contest's three bins of it."""
    ids, patient = np.unique(candidates.patient, return_inverse=True)
    number = np.array([float((re.findall(r"\d{1,15}", text) or ["nan"])[-1]) for text in ids])
    low, middle = number < 20_000, (number >= 100_000) & (number <= 500_000)
    added = np.column_stack([number, low, middle, ~low & ~middle])[patient]
    return replace(
        candidates,
        features=np.hstack([candidates.features, added]),
        feature_names=(*candidates.feature_names, "id", "low id", "middle id", "other id"),
    )


def _ordered(order: np.ndarray, cancer: np.ndarray) -> bool:
    """Whether the order predicts cancer. Kolmogorov–Smirnov also finds a block in the middle."""
    if cancer.all() or not cancer.any():
        return False
    test = ks_2samp(order[cancer], order[~cancer], method="asymp")
    return bool(test.statistic >= SUSPICIOUS_GAP and test.pvalue < _MOST_P)


def _position_in_group(group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many rows of its group come before each row, and how many after."""
    order, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    before = np.argsort(order) - (np.cumsum(sizes) - sizes)[group]
    return before, sizes[group] - 1 - before


def _patient_means(column: np.ndarray, patient: np.ndarray) -> np.ndarray:
    return np.bincount(patient, column) / np.bincount(patient)


def _reveals(values: np.ndarray, positive: np.ndarray) -> bool:
    """Whether a column predicts the label, by its values or by where they are missing."""
    gaps = np.isnan(values)
    return _separates(values[~gaps], positive[~gaps]) or (gaps.any() and _separates(gaps, positive))


def _separates(values: np.ndarray, positive: np.ndarray) -> bool:
    """The area under the ROC curve is extreme, either way, and no accident of few rows."""
    if not (pairs := int(positive.sum()) * int((~positive).sum())):
        return False
    beyond_chance = abs(roc_area(positive, values) - 0.5)
    spread = np.sqrt((len(values) + 1) / (12 * pairs))
    return bool(beyond_chance >= max(SUSPICIOUS_AUC - 0.5, _LEAST_Z * spread))

"""Agreement of two raters on ordered classes, from their table of counts."""

import math

import numpy as np
from scipy import stats

from senolab.metrics.bootstrap import RESAMPLES, Metric, patient_draws


def count_pairs(first: np.ndarray, second: np.ndarray, classes: int) -> np.ndarray:
    """Classes are numbered from 0. The first rater's are the rows."""
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (first, second), 1)
    return counts


def kappa_value(counts: np.ndarray, quadratic: bool = False) -> float:
    """Cohen's kappa. It is undefined where both raters put every case in the same one class."""
    row, column = np.indices(counts.shape)
    penalty = (row - column) ** 2 if quadratic else row != column
    by_chance = (penalty * np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum()
    if not by_chance:
        return math.nan
    return float(1 - (penalty * counts).sum() * counts.sum() / by_chance)


def kappa(counts: np.ndarray, quadratic: bool = False, seed: int = 0) -> Metric:
    """With an interval that resamples the cases, unless all agree: it would claim certainty."""
    if counts.trace() == counts.sum():
        return Metric.of(kappa_value(counts, quadratic))
    cell_of_case = np.repeat(np.arange(counts.size), counts.ravel())
    resampled = [
        kappa_value(np.bincount(cell_of_case, draw, counts.size).reshape(counts.shape), quadratic)
        for draw in patient_draws(len(cell_of_case), RESAMPLES, seed)
    ]
    return Metric.from_resamples(kappa_value(counts, quadratic), resampled)


def share_agreed(counts: np.ndarray) -> Metric:
    """From 0 to 1, with Wilson's interval, which stays wide when a few cases all agree."""
    if not counts.sum():
        return Metric(None)
    test = stats.binomtest(int(counts.trace()), int(counts.sum()))
    return Metric.of(test.statistic, *test.proportion_ci(method="wilson"))

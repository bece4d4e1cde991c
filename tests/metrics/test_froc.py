from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from senolab.metrics.bootstrap import patient_draws
from senolab.metrics.froc import Truth, sensitivity_at
from senolab.metrics.froc_resampling import resample_froc

RATES = np.array([0, 0.1, 0.25, 0.5, 1, 7])


def random_case(seed):
    """Few distinct scores, some infinite; some patients and targets have no candidate."""
    rng = np.random.default_rng(seed)
    patients, targets, rows = rng.integers(2, 7), rng.integers(1, 6), rng.integers(1, 30)
    patient_of_target = rng.integers(patients, size=targets)
    target = np.where(rng.random(rows) < 0.4, rng.integers(targets, size=rows), -1)
    patient = np.where(target >= 0, patient_of_target[target], rng.integers(patients, size=rows))
    truth = Truth(target, patient, patient_of_target, rng.integers(1, 5, patients))
    window = tuple(np.sort(rng.choice(30, 2, replace=False)) / 20)
    return truth, rng.choice([-np.inf, -1, 0, 0.5, 1, 2, np.inf], rows), window


def brute_force(truth, scores, window, copies):
    """Count afresh at every threshold, with each patient present `copies` times."""
    images, points = int(copies @ truth.images_of_patient), [(0, 0)]
    for threshold in set(scores):
        passing = np.flatnonzero(scores >= threshold)
        false = sum(copies[truth.patient_of_row[r]] for r in passing if truth.target_of_row[r] < 0)
        found = {truth.target_of_row[r] for r in passing} - {-1}
        hits = sum(copies[truth.patient_of_target[target]] for target in found)
        points.append((Fraction(int(false), images), hits / copies[truth.patient_of_target].sum()))

    def at(rate):
        return max(share for cost, share in points if cost <= Fraction(rate).limit_denominator(999))

    edges = sorted({*window, *(float(c) for c, _ in points if window[0] < c < window[1])})
    area = sum((right - left) * at(left) for left, right in pairwise(edges))
    return area / (window[1] - window[0]), [at(rate) for rate in RATES]


def test_area_and_sensitivity_equal_a_fresh_count_at_every_threshold():
    for seed in range(300):
        truth, scores, window = random_case(seed)
        area, found = brute_force(truth, scores, window, np.ones_like(truth.images_of_patient))
        assert truth.area(scores, window) == pytest.approx(area), seed
        assert sensitivity_at(truth.costs(scores), RATES) == pytest.approx(found), seed


def test_each_resample_equals_a_count_over_the_drawn_patients():
    for seed in range(40):
        truth, scores, window = random_case(seed)
        areas, found = resample_froc(truth, scores, window, RATES, 5, seed)
        for number, copies in enumerate(patient_draws(len(truth.images_of_patient), 5, seed)):
            if copies[truth.patient_of_target].any():
                area, expected = brute_force(truth, scores, window, copies)
                assert [areas[number], *found[number]] == pytest.approx([area, *expected]), seed
            else:
                assert np.isnan(areas[number])


def test_a_part_drops_left_out_patients_and_keeps_those_without_candidates():
    truth = Truth(*map(np.array, ([0, -1, 1, -1], [0, 0, 1, 1], [0, 1, 2], [2, 3, 4])))
    part = truth.part(np.array([2, 3]))
    assert part.images == 7
    assert part.costs(np.array([1.0, 2.0])).tolist() == [1 / 7, np.inf]

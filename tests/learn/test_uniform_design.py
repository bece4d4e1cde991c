import numpy as np
import pytest

from senolab.learn.uniform_design import QUICK, THOROUGH, gamma_range, nested_search


def visited(stages, peak=(3.0, -7.0)):
    points = []

    def merit(C, gamma):
        points.append(np.log2([C, gamma]))
        return -float(np.square(points[-1] - peak).sum())

    trials = nested_search(merit, gammas=(2.0**-12, 1.0), costs=(2.0**-6, 2.0**6), stages=stages)
    return np.array(points), trials


@pytest.mark.parametrize("stages", [THOROUGH, QUICK])
def test_each_stage_takes_every_level_once_and_the_centre_is_not_run_again(stages):
    points, trials = visited(stages)
    first, second = points[: stages[0]], points[stages[0] :]
    assert len(trials) == sum(stages) - 1
    np.testing.assert_allclose(np.sort(first[:, 0]), np.linspace(-6, 6, stages[0]), atol=1e-9)
    np.testing.assert_allclose(np.sort(first[:, 1]), np.linspace(-12, 0, stages[0]), atol=1e-9)
    best = first[np.square(first - (3, -7)).sum(axis=1).argmin()]
    around = np.sort(np.vstack([second, best]) - best, axis=0)
    np.testing.assert_allclose(around.T, [np.linspace(-3, 3, stages[1])] * 2, atol=1e-9)


def test_the_best_trial_comes_first_and_lies_near_the_peak():
    _, trials = visited(THOROUGH)
    assert trials[0].merit == max(trial.merit for trial in trials)
    np.testing.assert_allclose(np.log2(trials[0][:2]), (3, -7), atol=1.5)


def test_gammas_follow_the_closest_distinct_pair():
    low, high = gamma_range(np.array([[0.0], [0.0], [2.0], [5.0]]))
    np.testing.assert_allclose(np.exp(-4 * np.array([low, high])), [0.999, 0.15])


def test_near_duplicates_do_not_blow_up_the_range():
    X = np.random.default_rng(0).normal(size=(50, 10))
    assert gamma_range(np.vstack([X, X[0] + 1e-6]))[1] < 10
    assert np.isfinite(gamma_range(np.ones((5, 3)))).all()

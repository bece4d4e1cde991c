import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from senolab.learn.mrmr import MRMR, REDUNDANCY_FLOOR


def plain_ranking(X, y, count, information=mutual_info_score):
    states = (X.mean(0) + X.std(0) < X).astype(int) - (X.mean(0) - X.std(0) > X)
    relevance = np.array([information(column, y) for column in states.T])
    chosen, redundancy = [], np.zeros(X.shape[1])
    while len(chosen) < count:
        merit = relevance / (redundancy / max(1, len(chosen)) + REDUNDANCY_FLOOR)
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
        redundancy += [information(column, states[:, chosen[-1]]) for column in states.T]
    return chosen


def correlated(seed, rows, columns):
    rng = np.random.default_rng(seed)
    y = rng.integers(5, size=rows)
    causes = np.column_stack([y, rng.normal(size=(rows, 3))])
    return causes @ rng.normal(size=(4, columns)) + rng.normal(size=(rows, columns)), y


@pytest.mark.parametrize(("seed", "rows"), [(0, 63), (1, 64), (2, 200)])
def test_the_order_is_that_of_brute_force(seed, rows):
    X, y = correlated(seed, rows, 14)
    assert MRMR(10).fit(X, y).ranking_.tolist() == plain_ranking(X, y, 10)


def test_a_long_ranking_is_still_that_of_brute_force():
    def information(a, b):
        joint = np.bincount((a + 1) * 6 + b + 1, minlength=18).reshape(3, 6) / len(a)
        alone = np.outer(joint.sum(1), joint.sum(0))[joint > 0]
        return joint[joint > 0] @ np.log(joint[joint > 0] / alone)

    X, y = correlated(3, 300, 270)
    assert MRMR(264).fit(X, y).ranking_.tolist() == plain_ranking(X, y, 264, information)


def test_a_copy_and_a_constant_come_after_a_second_signal():
    first, second = np.random.default_rng(0).normal(size=(2, 2000))
    X = np.column_stack([first, first, np.ones(2000), second])
    selector = MRMR(2).fit(X, np.round(1.2 * first + second).clip(-2, 2))
    assert selector.get_support(indices=True).tolist() == [0, 3]


@parametrize_with_checks([MRMR(2)])
def test_it_is_a_scikit_learn_selector(estimator, check):
    check(estimator)

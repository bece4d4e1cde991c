import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from senolab.learn.real_adaboost import RealAdaBoost


@pytest.mark.parametrize("splits", [1, 2, 3])
def test_each_round_matches_the_textbook_over_scikit_learns_cart(splits):
    rng = np.random.default_rng(splits)
    X = rng.integers(12, size=(500, 4)).astype(float)
    y = X[:, 0] * X[:, 1] + 25 * rng.normal(size=500) > 60
    signs, total, expected = np.where(y, 1, -1), np.zeros(500), []
    for _ in range(6):
        weights = np.exp(-signs * total) / np.exp(-signs * total).sum()
        leaf = DecisionTreeClassifier(max_leaf_nodes=splits + 1).fit(X, y, weights).apply(X)
        plus, minus = (np.bincount(leaf, weights * side) + 1 / 500 for side in (y, ~y))
        expected.append(total := total + np.log(plus / minus)[leaf] / 2)
    assert (
        pytest.approx(np.array(expected), abs=1e-6)
        == RealAdaBoost(6, splits).fit(X, y).scores_by_round(X).T
    )


def test_mdv_reaches_the_minimum_of_its_loss():
    """Four positives of one patient and two negatives share a spot: 4 exp(−f/4) + 2 exp(f)."""
    X, y = np.zeros((6, 1)), np.arange(6) < 4
    plain, mdv = (RealAdaBoost(40).fit(X, y, p).decision_function([[0]]) for p in (None, [7] * 6))
    assert plain == pytest.approx(np.log(2) / 2)
    assert mdv == pytest.approx(np.log(0.5) / 1.25)


def test_a_gap_can_be_what_tells_the_classes_apart():
    X = np.array([[1], [2], [3], [np.nan], [np.nan]])
    assert RealAdaBoost(5).fit(X, [0, 0, 0, 1, 1]).predict([[2], [np.nan]]).tolist() == [0, 1]

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.svm import LinearSVC

from senolab.learn.pairwise import ranking_svm_weights, ranknet_slopes


@pytest.mark.parametrize("cost", [0.01, 1])
def test_ranking_svm_reaches_the_minimum_of_an_svm_on_the_listed_pairs(cost):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3)) * [1, 3, 0.5]
    levels = np.round(X @ [1, 0.2, -1] + rng.normal(size=40))
    gaps = (X[:, None] - X)[levels[:, None] > levels]
    svm = LinearSVC(C=cost / 2, loss="hinge", fit_intercept=False, tol=1e-6, max_iter=200_000)
    svm.fit(np.vstack([gaps, -gaps]), [1] * len(gaps) + [0] * len(gaps))
    ours, theirs = (
        w @ w / 2 + cost * np.maximum(0, 1 - gaps @ w).sum()
        for w in (ranking_svm_weights(X, levels, cost), svm.coef_[0])
    )
    assert ours == pytest.approx(theirs, rel=1e-4)


def test_ranknet_pairs_each_level_with_the_next_that_occurs():
    rng = np.random.default_rng(0)
    levels, scores = rng.choice([1, 4, 5, 30], 25), rng.normal(size=25)
    pairs = [(levels[:, None] == a) & (levels == b) for a, b in [(4, 1), (5, 4), (30, 5)]]

    def loss(values):
        return np.log1p(np.exp(values - values[:, None]))[np.any(pairs, axis=0)].sum()

    gradient, hessian = ranknet_slopes(scores, levels)
    assert gradient == pytest.approx(approx_fprime(scores, loss), abs=1e-4)
    bends = [loss(scores + h) + loss(scores - h) - 2 * loss(scores) for h in 1e-3 * np.eye(25)]
    assert hessian == pytest.approx(np.array(bends) / 1e-6, abs=1e-3)

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from senolab.learn.newton import fit_linear, logistic, rounded_hinge


def problem(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 4))
    return X, X[:, 0] + rng.normal(size=300) > 1, rng.uniform(0.1, 3, 300) * 10.0 ** (seed - 2)


@pytest.mark.parametrize("seed", range(5))
def test_logistic_loss_matches_scikit_learn(seed):
    X, y, costs = problem(seed)
    expected = LogisticRegression(tol=1e-9).fit(X, y, costs).decision_function(X)
    assert fit_linear(X, y, costs, logistic)(X) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_rounded_hinge_reaches_scipys_minimum(seed):
    X, y, costs = problem(seed)

    def objective(w):
        short = np.maximum(1.5 - np.where(y, 1, -1) * (X @ w[:-1] + w[-1]), 0)
        return w[:-1] @ w[:-1] / 2 + costs @ np.where(short > 1, short - 0.5, short**2 / 2)

    line = fit_linear(X, y, costs, rounded_hinge)
    best = minimize(objective, np.zeros(5)).fun
    assert objective(np.append(line.weights, line.offset)) == pytest.approx(best, rel=1e-3)

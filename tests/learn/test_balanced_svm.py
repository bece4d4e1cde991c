import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from senolab.learn.balanced_svm import BalancedSVM


@pytest.fixture(scope="module")
def ring():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 3))
    y = np.hypot(X[:, 0], X[:, 1]) + 0.3 * rng.normal(size=len(X)) > 2.2
    return X * [1, 100, 0.01], y


def test_the_exact_svm_is_libsvm_with_the_class_ratio_as_weight(ring):
    X, y = ring
    svc = SVC(C=2, gamma=0.2, class_weight={True: (~y).sum() / y.sum()})
    expected = make_pipeline(StandardScaler(), svc).fit(X, y).decision_function(X)
    assert BalancedSVM(2, 0.2).fit(X, y).decision_function(X) == pytest.approx(expected, abs=0.01)


def test_the_approximation_scores_new_rows_like_the_exact_svm(ring):
    X, y = ring
    exact, quick = (
        BalancedSVM(1, 0.2, landmarks).fit(X[:900], y[:900]).decision_function(X[900:])
        for landmarks in (None, 100)
    )
    assert np.corrcoef(exact, quick)[0, 1] > 0.99


@pytest.mark.parametrize("landmarks", [None, 20])
def test_a_patient_with_one_positive_is_not_drowned_by_one_with_many(landmarks):
    X = np.array([[-3.0]] * 19 + [[3.0]] + [[0.0]] * 17 + [[3.0]] * 3)
    y, patients = np.arange(40) < 20, ["many"] * 19 + ["one"] + ["well"] * 20
    svm = BalancedSVM(gamma=2, landmarks=landmarks)
    assert not svm.fit(X, y).predict([[3]])[0]
    assert svm.fit(X, y, patients).predict([[3]])[0]

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from senolab.learn.balanced_svm import BalancedSVM
from senolab.learn.genetic_linear import GeneticLinear
from senolab.learn.real_adaboost import RealAdaBoost
from senolab.learn.two_classes import Standardiser, balanced_weights


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [BalancedSVM(), BalancedSVM(landmarks=30), RealAdaBoost(5), GeneticLinear(8, 3)],
    ids=repr,
)
def test_scikit_learn_accepts_the_estimator(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_weights_meet_the_papers_two_constraints():
    positive = np.array([1, 1, 1, 1, 0, 0, 0, 0, 0, 0], bool)
    assert balanced_weights(positive).tolist() == [1.5] * 4 + [1] * 6
    assert balanced_weights(positive, list("aaabaabccc")) == pytest.approx([1, 1, 1, 3] + [1] * 6)


def test_gaps_and_constant_features_standardise_to_zero():
    X = np.array([[1, 0.1, np.nan], [3, 0.1, np.nan], [np.nan, 0.1, np.nan]])
    assert Standardiser.of(X)(np.array([[3, 9, 9], [np.nan, 0.1, 0]])).tolist() == [
        [1, 0, 0],
        [0, 0, 0],
    ]

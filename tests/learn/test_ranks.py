import numpy as np
import pytest
from scipy.stats import norm, rankdata

from senolab.learn.ranks import NormalScores, ReferenceRanks


def test_reference_scores_get_their_mid_ranks():
    scores = np.random.default_rng(0).integers(30, size=200).astype(float)
    assert ReferenceRanks.of(scores)(scores) == pytest.approx((rankdata(scores) - 0.5) / 200)


@pytest.mark.parametrize("reference", [np.linspace(0, 1, 50_000), np.zeros(3)])
def test_order_is_kept_far_beyond_the_reference(reference):
    ranks = ReferenceRanks.of(reference)(np.linspace(-50, 50, 5001))
    assert (np.diff(ranks) > 0).all()
    assert 0 < ranks[0] < ranks[-1] < 1


def test_a_skewed_feature_becomes_normal_and_a_gap_its_median():
    normal = norm.ppf(np.linspace(0.0001, 0.9999, 5000))[:, None]
    scores = NormalScores.of(np.exp(normal))
    assert scores(np.exp([[-2], [np.nan], [1]]))[:, 0] == pytest.approx([-2, 0, 1], abs=0.02)

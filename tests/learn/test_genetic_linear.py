import numpy as np
import pytest

from senolab.learn.genetic_linear import GeneticLinear
from senolab.metrics.froc import Truth


def test_breeding_beats_its_founder_and_never_loses_its_best():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 5)), np.arange(1000) < 60
    X[y, :2] += 2
    X[-50:, 0] += 5  # decoys that only the top of the ranking feels
    window = (0.005, 0.03)
    bred, founder = (GeneticLinear(size, 25, window).fit(X, y) for size in (30, 1))
    area = Truth.of_rows(y).area(bred.decision_function(X), window)
    assert (np.diff(bred.fitness_) >= 0).all()
    assert area == pytest.approx(bred.fitness_[-1], abs=1e-4)
    assert area > founder.fitness_[-1] + 0.03

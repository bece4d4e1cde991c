import numpy as np
import pytest

from senolab import InputError
from senolab.learn.folds import patient_folds, site_folds


@pytest.mark.parametrize("seed", range(20))
def test_each_row_is_tested_once_and_no_patient_is_on_both_sides(seed):
    rng = np.random.default_rng(seed)
    patients, sites = rng.integers(2 + seed, size=60), rng.integers(3, size=60)
    for folds in (patient_folds(patients, rng.random(60), 9, seed), site_folds(sites, patients)):
        assert sorted(np.concatenate([test for _, test in folds])) == list(range(60))
        assert all(set(patients[train]).isdisjoint(patients[test]) for train, test in folds)


def test_one_patient_or_site_is_refused():
    with pytest.raises(InputError, match="one patient"):
        patient_folds(["a", "a"], [0, 1], 2, 0)
    with pytest.raises(InputError, match="one site"):
        site_folds(["x", "x"], ["a", "b"])

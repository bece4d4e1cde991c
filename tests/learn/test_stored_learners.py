from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.svm import SVC, SVR

from senolab.learn.kernel_machine import KernelMachine
from senolab.learn.projection import Projection
from senolab.learn.stored import pack, unpack
from senolab.learn.trees import Trees

X = np.random.default_rng(0).normal(size=(600, 5)) * [5, 4, 3, 2, 1]
Y = X[:, 0] * X[:, 1] + X[:, 2]


def test_trees_answer_as_lightgbm_does_and_refuse_a_loop():
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, Y), 20)
    trees = Trees.from_lightgbm(booster)
    assert trees.predict(X + 0.1) == pytest.approx(booster.predict(X + 0.1))
    with pytest.raises(ValueError, match="leads nowhere"):
        replace(trees, left=np.zeros_like(trees.left))


def test_kernel_machines_answer_as_scikit_learn_does():
    svr, svc = SVR(gamma=0.05).fit(X, Y), SVC(gamma=0.05).fit(X, Y > 0)
    assert KernelMachine.of(svr)(X + 1) == pytest.approx(svr.predict(X + 1))
    assert KernelMachine.of(svc)(X + 1) == pytest.approx(svc.decision_function(X + 1))


def test_a_projection_is_pca_and_is_rebuilt_only_when_allowed():
    arrays = {}
    packed = pack(Projection.fit(X, 2, 0), arrays)
    assert unpack(packed, arrays, [Projection])(X) == pytest.approx(
        PCA(2).fit_transform(X), abs=1e-4
    )
    with pytest.raises(KeyError):
        unpack(packed, arrays, [Trees])

"""Gradient boosting with the settings that all of Pei et al.'s trees share."""

from typing import Any

import numpy as np

from senolab.errors import InputError
from senolab.learn.trees import Trees
from senolab.threads import thread_count

_LEAF_ROWS = 20


def boost(X: np.ndarray, y: np.ndarray, rounds: int, seed: int, **settings: Any) -> Trees:
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "This head needs LightGBM, which needs the OpenMP library. Install it: "
            "`apt install libgomp1` or `brew install libomp`."
        ) from error
    shared = {
        "learning_rate": 0.01,
        "feature_fraction": 0.6,
        "bagging_freq": 1,
        # LightGBM's own 20 rows a leaf would leave a small data set without a single split.
        "min_data_in_leaf": int(np.clip(len(X) // 25, 1, _LEAF_ROWS)),
        "min_data_in_bin": 1 if len(X) < 50 else 3,
        "feature_pre_filter": False,
        "seed": seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": thread_count() if len(X) > 1000 else 1,
        "verbose": -1,
    }
    rows = lightgbm.Dataset(X, np.asarray(y, float))
    return Trees.from_lightgbm(lightgbm.train(shared | settings, rows, rounds))

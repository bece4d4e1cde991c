"""mRMR at the size of Pei et al., on generated features, against the package mrmr-selection.

python benchmarks/mrmr_speed.py
"""

import resource
import sys
import time

import mrmr
import numpy as np
import pandas as pd

from senolab.learn.mrmr import MRMR

ROWS, COLUMNS = 2394, 15_168


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((ROWS, 30), np.float32)
    X = causes @ rng.standard_normal((30, COLUMNS), np.float32)
    X += 3 * rng.standard_normal(X.shape, np.float32)
    levels = np.clip(18 + 9 * causes[:, 0], 0, 36).astype(int)
    all_s = seconds(lambda: MRMR(8000).fit(X, levels))
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
    peak_gb *= 1 if sys.platform == "darwin" else 1024
    print(f"8,000 features: {all_s:.1f} s, {peak_gb:.2f} GB")
    ours_s = seconds(lambda: MRMR(50).fit(X, levels))
    frame, target = pd.DataFrame(X), pd.Series(levels)
    theirs_s = seconds(lambda: mrmr.mrmr_classif(frame, target, 50, show_progress=False))
    print(f"50 features: {ours_s:.2f} s against {theirs_s:.0f} s, {theirs_s / ours_s:.0f}×")

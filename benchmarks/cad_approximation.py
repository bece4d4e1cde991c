"""What the kernel approximation costs: the exact and the approximate pb-svm on the same folds.

SENOLAB_DATA=FOLDER python benchmarks/cad_approximation.py
"""

import os
import time
from pathlib import Path

import numpy as np

from senolab import cad
from senolab.cad.ranking.methods.svm import LANDMARKS
from senolab.learn.folds import patient_folds

SEEDS, FOLDS = range(3), 5
SETTINGS = {"the centre of the search": (10, 0.0025), "scikit-learn's defaults": (1, 1 / 68)}


def out_of_fold(candidates: cad.Candidates, svm: cad.BalancedSVM) -> tuple[cad.Candidates, float]:
    X, label, patient = candidates.features, candidates.label, candidates.patient
    scores, started = np.empty(len(X)), time.process_time()
    for rows, left_out in patient_folds(patient, label, FOLDS, svm.random_state):
        svm.fit(X[rows], label[rows], patient[rows])
        scores[left_out] = svm.decision_function(X[left_out])
    return candidates.with_scores(scores), time.process_time() - started


def main() -> None:
    folder = Path(os.environ["SENOLAB_DATA"]) / "mias"
    candidates = cad.read_candidates(folder / "candidates.csv", folder / "images.csv")
    for title, (C, gamma) in SETTINGS.items():
        print(f"C {C}, gamma {gamma:.3g}: {title}")
        areas = []
        for seed in SEEDS:
            exact, exact_s = out_of_fold(candidates, cad.BalancedSVM(C, gamma, None, seed))
            quick, quick_s = out_of_fold(candidates, cad.BalancedSVM(C, gamma, LANDMARKS, seed))
            result = cad.froc(quick, against=exact)
            areas.append((result.difference.other.area.value, result.area.value))
            print(
                f"  seed {seed}: exact {areas[-1][0]:.3f}, approximate {areas[-1][1]:.3f}, "
                f"difference {result.difference}; {exact_s / quick_s:.0f} times as fast",
                flush=True,
            )
        print("  mean: exact {:.3f}, approximate {:.3f}".format(*np.mean(areas, axis=0)))


if __name__ == "__main__":
    main()

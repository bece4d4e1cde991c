"""Time and memory of the candidate commands, on generated data of KDD Cup 2008's size.

    python benchmarks/cad_contest.py [--scale 10] [--only default,pb-svm,svc]

Each step runs in a process of its own, on Linux or macOS. Judge by the CPU time on a busy machine.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn.svm import SVC

from senolab import cad
from senolab.cad.ranking.methods.svm import LANDMARKS
from senolab.learn.two_classes import Standardiser, balanced_weights

PATIENTS, CANCERS, ROWS, FEATURES = 1712, 118, 102_294, 117
SVC_STOPPED_AT_RATIO = 60


def generate(scale: float, seed: int) -> cad.Candidates:
    patients, cancers, rows = (round(scale * count) for count in (PATIENTS, CANCERS, ROWS))
    return cad.generate_candidates(
        patients, cancers=cancers, rows=rows, features=FEATURES, seed=seed
    )


def write_tables(folder: Path, scale: float) -> None:
    for seed, name in enumerate(("train", "test")):
        candidates = generate(scale, seed)
        candidates.save(folder / f"{name}.csv", features=True)
        candidates.image_list.save(folder / f"{name}-images.csv")
        print(f"{name}: {candidates}", flush=True)


def run(folder: Path, command: str) -> None:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "senolab", *command.split()], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"senolab {command} failed")
    peak_gb = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(
        f"== senolab {command}: {time.perf_counter() - started:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {peak_gb:.2f} GB",
        flush=True,
    )


def race_svc(scale: float, C: float, gamma: float) -> None:
    """The same weights, C and gamma in both; the system stops SVC once it is far enough behind."""
    candidates = generate(scale, seed=0)
    X, label, patient = candidates.features, candidates.label, candidates.patient
    started = time.process_time()
    cad.BalancedSVM(C, gamma, LANDMARKS).fit(X, label, patient)
    ours_s = time.process_time() - started
    print(f"== one pb-svm fit, C {C:.3g} and gamma {gamma:.3g}: {ours_s:.1f} s of CPU", flush=True)
    X, weights = Standardiser.of(X)(X), balanced_weights(label, patient)
    started = time.process_time()
    limit_s = int(started + SVC_STOPPED_AT_RATIO * ours_s) + 1
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (limit_s, limit_s))
    SVC(C=C, gamma=gamma).fit(X, label, weights)
    print(f"== SVC took {(time.process_time() - started) / ours_s:.0f} times as long")


def in_process(work, *arguments) -> int | None:
    """A child's peak memory starts at its parent's, so this process must stay small."""
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    process.start()
    process.join()
    return process.exitcode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--only", default="default,pb-svm,svc")
    options = parser.parse_args()
    steps, settings = options.only.split(","), {"C": 1.0, "gamma": 1 / FEATURES}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_process(write_tables, folder, options.scale)
        for method in (step for step in steps if step != "svc"):
            listed = "--image-list train-images.csv"
            run(folder, f"cad train train.csv {listed} --method {method} --out {method}.model")
            run(folder, f"cad score test.csv --model {method}.model --out scored.csv")
            run(folder, "cad froc scored.csv --image-list test-images.csv --resamples 2000")
        if "pb-svm" in steps:
            settings = cad.load_model(folder / "pb-svm.model").chose["pb-svm"]
    if "svc" in steps and in_process(race_svc, options.scale, settings["C"], settings["gamma"]) < 0:
        print(f"== SVC was stopped, unfinished, after {SVC_STOPPED_AT_RATIO} times as long")


if __name__ == "__main__":
    main()

"""A recipe on BRCA-M2C: by hospital, by patient, and under fixed shifts of held-out images.

python benchmarks/robustness.py M2C_FOLDER [--recipe fast] [--seeds 3]
"""

import argparse
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from senolab import Notice, cellularity
from senolab.cellularity.training import fitting
from senolab.cellularity.training.cross_validation import outer_folds
from senolab.features.augment import blur, compress
from senolab.images.pictures import read_image, rescale
from senolab.models.method import Runtime
from senolab.models.scores import Field


def as_bytes(values):
    return np.rint(np.clip(values, 0, 255)).astype(np.uint8)


def desaturate(rgb):
    grey = (rgb @ [0.299, 0.587, 0.114])[..., None]
    return as_bytes(grey + 0.7 * (rgb - grey))


SHIFTS = {
    "blur 1 px": lambda rgb: blur(rgb, 1),
    "JPEG 50": lambda rgb: compress(rgb, 50),
    "scale 0.9": lambda rgb: rescale(rgb, 0.9),
    "scale 1.1": lambda rgb: rescale(rgb, 1.1),
    # Training uses none of the kinds below.
    "gamma 0.8": lambda rgb: as_bytes(255 * (rgb / 255) ** 0.8),
    "gamma 1.25": lambda rgb: as_bytes(255 * (rgb / 255) ** 1.25),
    "saturation 0.7": desaturate,
    "warm cast 5%": lambda rgb: as_bytes(rgb * [1.05, 1, 0.95]),
    "cool cast 5%": lambda rgb: as_bytes(rgb * [0.95, 1, 1.05]),
}


def figures_of(result):
    truth, guess, found = result.truth_percent, result.predicted_percent, result.agreement
    return {
        "PK": found.pk.value,
        "ICC": found.icc.value,
        "error": found.mae_percent.value,
        **{f"bias {site}": bias for site, bias in result.bias_by_site.items()},
        "zeros": guess[truth == 0].mean(),
        "bias over 80%": (guess - truth)[truth > 80].mean(),
        "tumour called 0": np.mean(guess[truth > 0] == 0),
        "flagged": np.mean([bool(score.flags) for score in result.scores]),
        **result.intervals,
    }


def moves_under_shifts(patches, recipe, seed):
    study, moves = fitting.open_study(patches, recipe, seed, Runtime()), defaultdict(list)
    for train, test in outer_folds(patches, "site", 0, seed)[0]:
        model = cellularity.Model(fitting.fit(study, train, seed), Runtime())
        images = [read_image(patches.images[patch]) for patch in test]
        before = percents(model, images)
        for name, shift in SHIFTS.items():
            moves[name] += np.abs(percents(model, map(shift, images)) - before).tolist()
    return {name: np.mean(moves[name]) for name in SHIFTS}


def percents(model, images):
    scores = model.score(images, lambda rgb: Field(rescale(rgb, 0.5 / model.mpp)))
    return np.array([score.percent for score in scores])


def show(title, runs):
    means = ", ".join(f"{name} {np.mean([run[name] for run in runs]):.3g}" for name in runs[0])
    print(f"{title}: {means}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("m2c", type=Path)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", Notice)
    recipe, seeds = cellularity.make_recipe(arguments.recipe), range(arguments.seeds)
    masked = cellularity.read_patches(
        arguments.m2c / "labels.csv", masks=arguments.m2c / "masks", mpp=0.5
    )
    for kind, patches in (("masks", masked), ("labels alone", replace(masked, masks=None))):
        for by in ("site", "patient"):
            results = [cellularity.cross_validate(patches, recipe, by=by, seed=s) for s in seeds]
            show(f"By {by}, {kind}", [figures_of(result) for result in results])
        if patches.masks:
            show("Points moved, by site", [moves_under_shifts(patches, recipe, s) for s in seeds])

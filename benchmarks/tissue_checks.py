"""What the tissue model's triage costs in real tumour, and the smallest focus that is detected.

    python benchmarks/tissue_checks.py DATA [--model tissue]

Small foci are squares of a real lobular carcinoma, laid into stroma of the same slide.
"""

import argparse
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from senolab import Notice, cellularity
from senolab.maps.scoring import read_field
from senolab.models.model import Model
from senolab.slides.slide import Slide

SLIDES = ("breast-lobular.tif", "node-positive.tif", "node-negative.tif")
FIELD_UM, TRIALS = 256, 12


def without_triage(model):
    method = model.trained.method
    verdict = replace(method.verdict, least_screened_chance=0, least_glanced_chance=0)
    method = replace(method, verdict=verdict)
    return Model(replace(model.trained, method=method), model.runtime)


def triage_cost(path, model, thorough):
    quick, whole = (cellularity.map_slide(path, one) for one in (model, thorough))
    lost = whole.fields["percent"] - quick.fields["percent"]
    print(
        f"{path.name}: of {len(lost)} fields, {(whole.fields['percent'] > 0).sum()} hold tumour; "
        f"triage changed {(lost > 0).sum()}, by at most {lost.max():.1f} points",
        flush=True,
    )
    return whole


def small_foci(path, found, models, work):
    """Tumour is from the densest fields. Stroma is from whole fields in which none was mapped."""
    rng, fields = np.random.default_rng(0), found.fields[found.fields["share"] > 0.9]
    order = np.argsort(fields["raw_percent"])
    with Slide(path, None) as slide:
        read = [read_field(slide, x["column"], x["row"], found.field_px, 1) for x in fields[order]]
    stroma, tumour = read[: len(read) // 3], read[-TRIALS:]
    for side_um in (0, 32, 64, 128, 256):
        detected, seen = np.zeros((2, len(models)), int)
        for donor in tumour:
            rgb = stroma[rng.integers(len(stroma))].copy()
            top, left = rng.integers(FIELD_UM - side_um + 1, size=2)
            square = np.s_[top : top + side_um, left : left + side_um]
            rgb[square] = donor[square]
            Image.fromarray(rgb).save(image := work / "focus.png")
            maps = [cellularity.map_slide(image, model, mpp=1) for model in models]
            detected += [one.tumour_detected for one in maps]
            seen += [one.fields["percent"].any() for one in maps]
        print(
            f"A square of {side_um} µm, of {TRIALS}, with triage and without: "
            f"mapped in {seen.tolist()}, detected in {detected.tolist()}",
            flush=True,
        )


def main(options, work):
    model = cellularity.load_model(options.model)
    models = model, without_triage(model)
    paths = [options.data / "slides" / name for name in SLIDES]
    maps = [triage_cost(path, *models) for path in paths]
    small_foci(paths[0], maps[0], models, work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="tissue")
    warnings.simplefilter("ignore", Notice)
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))

"""The starters on real data: runtimes against each other, collagen, and calibration.

python benchmarks/starter_checks.py DATA_FOLDER [--devices cpu-fp32 torch-cpu]
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from senolab import Notice, cellularity

_LAB_PATCHES = 20


def runtimes(name, images, devices):
    int8, *others = (
        [
            one.cellularity_percent
            for one in cellularity.predict(
                images, cellularity.load_model(name, device=device), mpp=0.5
            )
        ]
        for device in ("cpu", *devices)
    )
    for device, gaps in zip(devices, np.abs(np.subtract(others, int8)), strict=True):
        print(f"{name}, {device} against int8: {gaps.mean():.2f} points, at most {gaps.max():.1f}")


def calibration(masked):
    """Train without a hospital, then calibrate on up to 20 of its patches, from labels alone."""
    for site in np.unique(masked.sites):
        model = cellularity.train(masked.subset(masked.sites != site))
        lab = replace(
            masked.subset(np.flatnonzero(masked.sites == site)[:_LAB_PATCHES]), masks=None
        )
        for scale in (1, 0.6):
            scored = replace(lab, cellularity_percent=scale * lab.cellularity_percent)
            result = cellularity.calibrate(scored, model)
            before, after = (
                one.agreement.mae_percent.value for one in (result.before, result.after)
            )
            print(f"{site}, labels × {scale}: error {before:.1f} before, {after:.1f} after")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--devices", nargs="+", default=["cpu-fp32", "torch-cpu"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", Notice)
    m2c, slides = arguments.data / "m2c", arguments.data / "slides"
    for starter in ("starter", "starter-fast"):
        runtimes(starter, m2c / "images", arguments.devices)
        outline = slides / "cmu-1-collagen.geojson"
        bed = cellularity.map_slide(slides / "cmu-1-small-region.svs", starter, outline)
        print(f"{starter} in collagen: {bed.cellularity_percent:.2f}%")
    calibration(cellularity.read_patches(m2c / "labels.csv", masks=m2c / "masks", mpp=0.5))

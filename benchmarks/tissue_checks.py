"""The tissue model on a real lobular carcinoma: small foci, turned and shifted slides, and blur.

    python benchmarks/tissue_checks.py DATA [--model tissue]

Small foci are squares of the carcinoma, laid into stroma of the same slide.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from senolab import Notice, cellularity
from senolab.features.augment import blur
from senolab.maps.field_pixels import read_field
from senolab.maps.foci import find_foci
from senolab.slides.slide import Slide

FIELD_UM, TRIALS = 256, 12
TUMOUR_PX = (2400, 400, 8400, 4400)


def mapped(rgb, model, work, **options):
    Image.fromarray(rgb).save(image := work / "slide.png", compress_level=1)
    return cellularity.map_slide(image, model, mpp=1, **options)


def small_foci(path, model, work):
    """Tumour is from the densest fields. Stroma is from whole fields in which none was mapped."""
    found = cellularity.map_slide(path, model)
    rng, fields = np.random.default_rng(0), found.fields[found.fields["share"] > 0.9]
    order = np.argsort(fields["raw_percent"], kind="stable")
    with Slide(path, None) as slide:
        read = [read_field(slide, x["column"], x["row"], found.field_px, 1) for x in fields[order]]
    stroma, tumour = read[: len(read) // 3], read[-TRIALS:]
    for side_um in (0, 32, 64, 128, 256):
        counts = np.zeros(3, int)
        for donor in tumour:
            rgb = stroma[rng.integers(len(stroma))].copy()
            top, left = rng.integers(FIELD_UM - side_um + 1, size=2)
            square = np.s_[top : top + side_um, left : left + side_um]
            rgb[square] = donor[square]
            one = mapped(rgb, model, work)
            foci = find_foci(one.fields, one.field_px, 1, one.model.uncertainty)
            counts += [one.fields["percent"].any(), bool(foci), one.tumour_detected]
        print(
            f"{side_um} µm, of {TRIALS}: mapped, offered as a focus, detected: {counts}", flush=True
        )


def altered(path, model, work):
    with Slide(path, None) as slide:
        width, height = (round(px * slide.mpp) for px in np.subtract(TUMOUR_PX[2:], TUMOUR_PX[:2]))
        rgb = slide.read(TUMOUR_PX, width, height)
    turned = Image.fromarray(rgb).rotate(35, Image.Resampling.BICUBIC, True, fillcolor="white")
    views = {
        "as scanned": rgb,
        "shifted by 128 µm": rgb[128:, 128:],
        "shifted by 70 and 190 µm": rgb[190:, 70:],
        "turned by 90°": np.rot90(rgb),
        "mirrored": rgb[:, ::-1],
        "turned by 35°": np.asarray(turned),
        **{f"blurred by {sigma} µm": blur(rgb, sigma) for sigma in (0.5, 0.75, 1, 1.5, 2)},
    }
    for name, view in views.items():
        found = mapped(np.ascontiguousarray(view), model, work, bed="auto")
        invasive = found.cellularity_percent / 100 * (1 - (found.in_situ_percent or 0) / 100)
        print(
            f"{name}: {found.proposal and found.proposal.size}, "
            f"{invasive * found.bed_area_mm2:.3f} mm² invasive, flags {found.flags}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="tissue")
    options = parser.parse_args()
    warnings.simplefilter("ignore", Notice)
    with tempfile.TemporaryDirectory() as folder:
        for check in (small_foci, altered):
            lobular = options.data / "slides/breast-lobular.tif"
            check(lobular, cellularity.load_model(options.model), Path(folder))

"""Rebuild the two starter models from BRCA-M2C.

    python scripts/build_starters.py FOLDER [--out DIR]

FOLDER is a clone of github.com/TopoXLab/Dataset-BRCA-M2C, or holds labels.csv, images and masks.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from senolab import cellularity
from senolab.models.loading import SHIPPED_FOLDER
from senolab.tables.writer import write_table

CAVEAT = (
    "The starter model was trained on proxy labels, counts benign epithelium as tumour, and is "
    "not validated on treated tissue."
)
RECIPES = {"starter": "default", "starter-fast": "fast"}
TUMOUR_CLASS = 2
REACH_PX = 24  # 12 µm


def tumour_mask(dots, height_px, width_px):
    """Pixels whose nearest dot, a row of (y, x, class), is within reach and epithelial."""
    pixels = np.indices((height_px, width_px)).reshape(2, -1).T
    distance, nearest = KDTree(dots[:, :2]).query(pixels)
    return ((distance <= REACH_PX) & (dots[nearest, 2] == TUMOUR_CLASS)).reshape(height_px, -1)


def from_repository(clone, work):
    """Write labels and masks for the train and validation splits. The test split stays unseen."""
    splits = (clone / f"brca_ds_{split}.txt" for split in ("train", "val"))
    (work / "masks").mkdir()
    rows = []
    for name in sorted(name for split in splits for name in split.read_text().split()):
        image = (clone / "images" / name).resolve()
        dots = np.loadtxt(clone / "labels" / f"{image.stem}_gt_class_coords.txt", ndmin=2)
        with Image.open(image) as picture:
            mask = tumour_mask(dots, picture.height, picture.width)
        Image.fromarray(mask).save(work / "masks" / f"{image.stem}.png")
        barcode = name.split("-")
        rows.append([image, "-".join(barcode[:3]), barcode[1], round(100 * mask.mean(), 2)])
    write_table(work / "labels.csv", ["image", "patient", "site", "cellularity_percent"], rows)
    return work


def build(folder, out, names=tuple(RECIPES)):
    with tempfile.TemporaryDirectory() as work:
        if not (folder / "labels.csv").exists():
            folder = from_repository(folder, Path(work))
        patches = cellularity.read_patches(folder / "labels.csv", masks=folder / "masks", mpp=0.5)
        for name in names:
            model = cellularity.train(patches, RECIPES[name]).with_caveat(CAVEAT)
            model.trained_on["data"] = f"{patches} in BRCA-M2C (Abousamra et al. 2021)"
            model.save(out / f"{name}.safetensors")
            print(model)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED_FOLDER)
    arguments = parser.parse_args()
    build(arguments.folder, arguments.out)

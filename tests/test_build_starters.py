import runpy
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from senolab import cellularity
from senolab.images.masks import read_mask

SCRIPT = runpy.run_path(str(Path(__file__).parents[1] / "scripts/build_starters.py"))


def test_the_public_layout_is_read_without_its_test_split(tmp_path):
    for folder in ("images", "labels", "work"):
        (tmp_path / folder).mkdir()
    for split, patient in (("train", "A7-A001"), ("val", "AC-A002"), ("test", "B6-A003")):
        stem = f"TCGA-{patient}-01Z-00-DX1_100_200_500_500_0.9"
        Image.new("RGB", (200, 100)).save(tmp_path / f"images/{stem}.png")
        (tmp_path / f"labels/{stem}_gt_class_coords.txt").write_text("50 150 2\n50 40 1\n")
        (tmp_path / f"brca_ds_{split}.txt").write_text(f"{stem}.png\n")
    work = SCRIPT["from_repository"](tmp_path, tmp_path / "work")
    patches = cellularity.read_patches(work / "labels.csv", masks=work / "masks", mpp=0.5)
    assert patches.patients.tolist() == ["TCGA-A7-A001", "TCGA-AC-A002"]
    assert patches.sites.tolist() == ["A7", "AC"]
    assert abs(patches.cellularity_percent[0] - 100 * np.pi * 24**2 / 20_000) < 0.2
    assert patches.mask(0)[50, 150]


def test_masks_made_from_the_dots_are_the_data_sets(data):
    cells = pd.read_csv(data / "m2c/cells.csv")
    for image, dots in list(cells.groupby("image"))[::30]:
        known = read_mask(data / "m2c/masks" / Path(image).name)
        rows = np.column_stack([dots.y, dots.x, 1 + dots["class"].str.startswith("tumour")])
        assert (SCRIPT["tumour_mask"](rows, *known.shape) == known).mean() > 0.995

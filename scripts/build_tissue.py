"""Rebuild the shipped tissue model, in two rounds of `senolab tissue train` and a pruning.

    python scripts/build_tissue.py DATA WORK [--out FILE] [--device cuda]

DATA holds `tissue`, `m2c` and `slides/node-negative.tif`; docs/tissue-model.md names their sources.
The first round leaves three sources out, to be judged on. The second goes on from it, and
learns from all of them. It is then pruned, on the processor. A stopped run goes on from WORK.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from PIL import Image

from senolab import tissue
from senolab.images.masks import read_mask
from senolab.models.loading import SHIPPED_FOLDER, load_model
from senolab.slides.slide import Slide
from senolab.tables.writer import write_table

FIRST_STEPS, SECOND_STEPS = 600, 2600
SECOND_ROUND_ONLY = ("breakhis", "m2c-AC", "node")
CAVEAT = (
    "The tissue model is for non-commercial research only, and has seen no tissue after therapy."
)
HEADERS = ["image", "source", "patient", "mpp", "label", "mask"]
M2C_VALUES = {2: "none", 100: "in_situ;invasive"}
NODE_TILE_PX = 512


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def tissue_rows(folder):
    for row in read_csv(folder / "labels.csv"):
        yield {**row, "image": folder / row["image"], "mask": row["mask"] and folder / row["mask"]}


def m2c_rows(folder, work):
    """The dots do not say whether a carcinoma is invasive."""
    for row in read_csv(folder / "labels.csv"):
        mask = work / Path(row["image"]).name
        values = np.where(read_mask(folder / "masks" / mask.name), 100, 2)
        Image.fromarray(values.astype(np.uint8)).save(mask)
        source = "m2c-AC" if row["site"] == "AC" else "m2c"
        yield {**row, "image": folder / row["image"], "source": source, "mpp": 0.5, "mask": mask}


def node_rows(path, work):
    with Slide(path, None) as slide:
        for column, row in np.ndindex(*(side // NODE_TILE_PX for side in slide.size_px)):
            left, top = column * NODE_TILE_PX, row * NODE_TILE_PX
            box = left, top, left + NODE_TILE_PX, top + NODE_TILE_PX
            rgb, image = slide.read(box, NODE_TILE_PX, NODE_TILE_PX), work / f"{left}-{top}.png"
            if np.mean(rgb[..., 1] < 200) > 0.25:
                Image.fromarray(rgb).save(image)
                known = {"source": "node", "patient": "node", "label": "none"}
                yield {"image": image, "mpp": round(slide.mpp, 3), **known}


def write_tables(data, work):
    work.mkdir(parents=True, exist_ok=True)
    rows = [
        *tissue_rows(data / "tissue"),
        *m2c_rows(data / "m2c", work),
        *node_rows(data / "slides" / "node-negative.tif", work),
    ]
    for name, is_later in (("first.csv", False), ("second.csv", True)):
        chosen = [row for row in rows if (row["source"] in SECOND_ROUND_ONLY) == is_later]
        write_table(work / name, HEADERS, ([row.get(key, "") for key in HEADERS] for row in chosen))
    bcss = read_csv(data / "tissue" / "bcss" / "classes.csv")
    classes = {int(row["value"]): row["class"] for row in bcss} | M2C_VALUES
    write_table(work / "classes.csv", ["value", "class"], classes.items())


def build(data, work, out, device):
    if not (work / "classes.csv").exists():
        write_tables(data, work)
    first, second, classes = (work / f"{name}.csv" for name in ("first", "second", "classes"))
    round_one, round_two = work / "first.safetensors", work / "second.safetensors"
    if not round_one.exists():
        images = tissue.read_tissue(first, classes)
        tissue.train(images, steps=FIRST_STEPS, device=device).save(round_one)
    images = tissue.read_tissue([first, second], classes)
    if not round_two.exists():
        model = tissue.train(images, start=round_one, steps=SECOND_STEPS, device=device, seed=1)
        model.with_caveat(CAVEAT).save(round_two)
    from senolab.tissue.slimming import slim  # needs torch

    slim(load_model(round_two), images, work / "lessons").save(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED_FOLDER / "tissue.safetensors")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    build(options.data.resolve(), options.work.resolve(), options.out, options.device)

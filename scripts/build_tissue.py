"""Rebuild the shipped tissue model, by mining the mistakes of the one before it.

    python scripts/build_tissue.py DATA CLONES WORK [--out FILE] [--device cuda]

DATA holds `tissue`, `m2c` and `atlas-slides.csv`; docs/tissue-model.md names their sources. CLONES
holds a git clone of each repository of the Pathology Atlas that `SQUARES` names. The first model is
taken from this repository's history. A stopped run goes on from WORK.
"""

import argparse
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
from atlas import atlas_slides, held_out_specimens, read_csv
from PIL import Image

from senolab import tissue
from senolab.images.masks import read_mask
from senolab.models.loading import SHIPPED_FOLDER, load_model
from senolab.models.method import Runtime
from senolab.models.model import Model
from senolab.models.tissue.mapper import Mapper
from senolab.models.tissue.quantised import quantise
from senolab.models.tissue.verdict import FOR_A_JUDGE
from senolab.store.checkpoints import Checkpoints
from senolab.tables.writer import write_table
from senolab.tissue.classes import Classes, spelled
from senolab.tissue.crops import Crops
from senolab.tissue.examples import gather_examples
from senolab.tissue.finishing import finish, unfinished
from senolab.tissue.judge_fitting import teach_judge, untaught_judge
from senolab.tissue.samples import of_seen_patients
from senolab.tissue.training import mapper_of, pretrained_encoder
from senolab.tissue.training_tiles import Plane, write_tiles

FIRST_MODEL = "9248cd0:src/senolab/models/shipped/tissue.safetensors"
VERSION, STEPS, SQUARE_UM, PASTED_IMAGES, PASTED_PX = "2", 1650, 768, 300, 252
CAVEAT = (
    "The tissue model is for non-commercial research only, and has seen no tissue after therapy."
)
CREDITS = (
    "BACH (Aresta et al. 2019), BCSS (Amgad et al. 2019), BreakHis (Spanhol et al. 2016), "
    "PatchCamelyon (Veeling et al. 2018), BRCA-M2C (Abousamra et al. 2021) and model-labelled "
    "regions of the Pathology Atlas"
)
SQUARES = {
    60: ["fibrosis"],
    40: ["anthracosis"],
    30: ["fistula", "acute-appendicitis"],
    24: ["ischemia-gangrenous-cholecystitis", "BS29"],
    20: ["brain-mucormycosis", "hacettepe-com-case-12", "hacettepe-com-case-25"],
    16: ["keloid-scar", "endometriosis", "BS30"],
    14: ["pancreas-adenosquamous"],
    12: ["arachnoid-cyst", "BS11", "morphea", "necrotisinggranuloma", "reactive-atypia"],
    10: ["molluscum-contagiosum", "ectopic-pancreas", "gastritis-cystica-profunda"],
    9: ["chronicpyelonephritis", "pancreaticadenocarcinoma"],
    8: ["melanosiscoli", "PDAC-tru-cut"],
    6: ["tubularadenoma-flat", "BS5", "lung-squamous-cell-carcinoma"],
}
"""How many squares a round takes from each slide of these specimens: most of those like a bed."""
NOT_BREAST, OTHER_ORGANS_TRUST = ("atlas", "slides"), 0.15
"""Their glands keep a scanner from meaning carcinoma. With more say they clear breast carcinoma."""
FEWEST_MINED_AGAIN = 16
HEADERS = ["image", "source", "patient", "mpp", "label", "mask"]
M2C_NONE, M2C_CARCINOMA, PASTED = 2, 100, 200


def image_rows(data, work):
    """The dots of BRCA-M2C do not say whether a carcinoma is invasive."""
    folder = data / "tissue"
    for row in read_csv(folder / "labels.csv"):
        yield {**row, "image": folder / row["image"], "mask": row["mask"] and folder / row["mask"]}
    for row in read_csv(data / "m2c/labels.csv"):
        mask = work / Path(row["image"]).name
        values = np.where(read_mask(data / "m2c/masks" / mask.name), M2C_CARCINOMA, M2C_NONE)
        Image.fromarray(values.astype(np.uint8)).save(mask)
        image = data / "m2c" / row["image"]
        yield {**row, "image": image, "source": "m2c", "mpp": 0.5, "mask": mask}


def square_rows(data, clones, work, turn):
    """Random squares, other ones at each turn. The carcinomas chosen have no benign glands."""
    counts = {name: count for count, names in SQUARES.items() for name in names}
    assert not counts.keys() & held_out_specimens(data)
    for name, row, slide in atlas_slides(data, clones):
        label = "none" if row["epithelium"] == "none" else "none;benign"
        if row["carcinoma"] == "yes":
            label = "invasive"
        if not (count := counts.get(row["specimen"])) or (turn and count < FEWEST_MINED_AGAIN):
            continue
        places = np.argwhere(slide.tissue_shares(SQUARE_UM) > 0.25)
        np.random.default_rng(0).shuffle(places)
        for down, across in places[turn * count : (turn + 1) * count]:
            if not (image := work / f"{name}_{across}_{down}.jpg").exists():
                rgb = slide.read(across * SQUARE_UM, down * SQUARE_UM, SQUARE_UM, SQUARE_UM, 1)
                Image.fromarray(rgb).save(image, quality=95, subsampling=0)
            known = {"source": "slides", "patient": row["specimen"], "label": label}
            yield {"image": image, "mpp": 1, **known}


def pasted_rows(crops, work, count):
    """Carcinoma pasted into scar and stroma, and other cells pasted likewise."""
    for number in range(count):
        pixels = crops.scattered(PASTED_PX, np.random.default_rng([7, number]))
        classes = np.where(pixels[..., Plane.GUESS] > 128, pixels[..., Plane.CLASSES], Classes.NONE)
        image, mask = work / f"pasted-{number}.png", work / f"pasted-{number}-mask.png"
        Image.fromarray(pixels[..., :3]).save(image)
        Image.fromarray((PASTED + classes).astype(np.uint8)).save(mask)
        yield {"image": image, "source": "pasted", "mpp": 1, "mask": mask}


def as_images(rows, name, data, work):
    bcss = read_csv(data / "tissue/bcss/classes.csv")
    classes = {int(row["value"]): row["class"] for row in bcss}
    classes |= {M2C_NONE: "none", M2C_CARCINOMA: "in_situ;invasive"}
    classes |= {PASTED + value: spelled(Classes(value)) for value in range(16)}
    write_table(work / "classes.csv", ["value", "class"], classes.items())
    write_table(work / name, HEADERS, ([row.get(key, "") for key in HEADERS] for row in rows))
    return tissue.read_tissue(work / name, work / "classes.csv")


def first_stage(model):
    mapper = replace(mapper_of(model), verdict=FOR_A_JUDGE, familiarity=None)
    return Model(replace(model.trained, method=mapper, judge=None), Runtime())


def mined(images, mapper, encoder, work, name):
    """Examples on what this mapper marks, each with its source."""
    examples = gather_examples(images, mapper, encoder, 0, Checkpoints(work / "examples", name))
    return examples, np.array([one.source for one in images.images])[examples["row"]]


def fitted(encoder, rounds):
    examples, sources = map(np.concatenate, zip(*rounds, strict=True))
    trust = np.where(np.isin(sources, NOT_BREAST), OTHER_ORGANS_TRUST, 1)
    return teach_judge(untaught_judge(encoder, examples, 0), examples, sources, trust)


def assembled(mapper, judge, learned, first):
    trained = unfinished(mapper, learned, first, seed=2)
    facts = trained.trained_on | {"data": CREDITS, "version": VERSION}
    return replace(trained, judge=judge, caveat=CAVEAT, trained_on=facts)


def build(data, clones, work, out, device="cpu", steps=STEPS, every=1):
    """`every` thins the images out, for a quick trial of the recipe."""
    from senolab.tissue.training_loop import train_mapper

    work.mkdir(parents=True, exist_ok=True)
    history = ["git", "-C", Path(__file__).parent, "show", FIRST_MODEL]
    (work / "first.safetensors").write_bytes(subprocess.check_output(history))
    first = first_stage(load_model(work / "first.safetensors"))
    rows = [*image_rows(data, work), *square_rows(data, clones, work, 0)][::every]
    images = as_images(rows, "images.csv", data, work)
    # The patients that the first model never saw stay held out. The atlas has its own.
    is_learned = of_seen_patients(images, first)
    is_learned |= [one.source in NOT_BREAST for one in images.images]
    learned = images.subset(is_learned)

    crops, start = Crops(write_tiles(learned, first, work)), first.trained.method.weights()
    weights = train_mapper(start, crops, steps, 2, device, work / "state")
    # The first screen was taught at length, and passes all that the louder first mapper marked.
    weights |= {name: array for name, array in start.items() if name.startswith("screen.")}
    mapper, encoder = Mapper.of(quantise(weights), FOR_A_JUDGE), pretrained_encoder(None)
    second = Model(replace(first.trained, method=mapper), Runtime())

    pasted = as_images(pasted_rows(crops, work, PASTED_IMAGES // every), "pasted.csv", data, work)
    fresh = as_images(list(square_rows(data, clones, work, 1))[::every], "fresh.csv", data, work)
    rounds = [
        mined(learned, first, encoder, work, "first"),
        mined(pasted, second, encoder, work, "pasted"),
        mined(fresh, second, encoder, work, "second"),
    ]
    learned = replace(learned, images=learned.images + fresh.images)
    trained = assembled(mapper, fitted(encoder, rounds), learned, first)
    finish(trained, images.subset(~is_learned), is_fine_tuned=True).save(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for folder in ("data", "clones", "work"):
        parser.add_argument(folder, type=lambda text: Path(text).resolve())
    parser.add_argument("--out", type=Path, default=SHIPPED_FOLDER / "tissue.safetensors")
    parser.add_argument("--device", default="cpu")
    build(**vars(parser.parse_args()))

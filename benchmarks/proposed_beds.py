"""Proposed beds against known ones.

    python benchmarks/proposed_beds.py DATA WORK [--cases 20] [--model tissue]

Mosaics are laid from real fields: carcinoma from masks that the model was not trained on, in an
oval with gaps, among fields with no epithelium. Generated slides are scored by a model that was
trained on other generated patients. The true bed is the hull of the true tumour.
"""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import shapely

from senolab import Notice, cellularity
from senolab.images.pictures import rescale
from senolab.maps.mapping import surveyed
from senolab.maps.size import measure_bed
from senolab.maps.slide_map import Role
from senolab.models.scores import shares_on_grid
from senolab.phantoms.patches import write_phantoms
from senolab.phantoms.pyramid import write_pyramid
from senolab.phantoms.slides import PhantomSlide, write_phantom_slide
from senolab.slides.geometry.shapes import outline_of
from senolab.slides.slide import Slide
from senolab.slides.tissue import find_tissue
from senolab.tissue.classes import CARCINOMA, Classes
from senolab.tissue.samples import of_seen_patients

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
ROWS, COLUMNS, FIELD_PX, TRUTH_PX = 9, 12, 256, 64


def unseen_images(data, work, model):
    """With every image that has no epithelium, since the model learned from all of those."""
    from build_tissue import as_images, image_rows

    work.mkdir(parents=True, exist_ok=True)
    images = as_images(image_rows(data, work), "images.csv", data, work)
    is_clear = [one.label == Classes.NONE for one in images.images]
    return images.subset(~of_seen_patients(images, model) | is_clear)


def real_fields(images):
    """Fields at 1 µm/px with their share of carcinoma: those with some, and those with none."""
    tumours, clear = [], []
    for one in images.images:
        if one.mask is None and one.label != Classes.NONE:
            continue
        rgb, mask = images.read(one)
        rgb = rescale(rgb, one.mpp)
        mask = np.full((1, 1), Classes.NONE, np.uint8) if mask is None else mask
        known, share = (
            shares_on_grid(x, rgb.shape[:2]) for x in (mask > 0, mask & CARCINOMA == mask)
        )
        for row, column in np.ndindex(*(side // FIELD_PX for side in rgb.shape[:2])):
            at = np.s_[
                row * FIELD_PX : (row + 1) * FIELD_PX, column * FIELD_PX : (column + 1) * FIELD_PX
            ]
            truth = shares_on_grid(share[at] * known[at], (TRUTH_PX, TRUTH_PX))
            if known[at].mean() > 0.95 and not 0 < truth.mean() < 0.1:
                (tumours if truth.any() else clear).append((rgb[at], truth))
    return tumours, clear


def layout(rng):
    """Which fields hold tumour: an oval of 1 to 2.6 mm, with scar in up to half of it."""
    y, x = np.indices((ROWS, COLUMNS)) - np.reshape([ROWS / 2 - 0.5, COLUMNS / 2 - 0.5], (2, 1, 1))
    oval = np.hypot(x / rng.uniform(2, 5.2), y / rng.uniform(1.2, 3.6)) <= 1
    return oval & (rng.random(oval.shape) > rng.uniform(0, 0.5))


def mosaic(path, has_tumour, fields, rng):
    kinds = [fields[0] if one else fields[1] for one in has_tumour.ravel()]
    chosen = [kind[rng.integers(len(kind))] for kind in kinds]
    write_pyramid(
        path, lambda x, y: chosen[y * COLUMNS + x][0], COLUMNS, ROWS, mpp=1, field_px=FIELD_PX
    )
    truth = np.block([[chosen[y * COLUMNS + x][1] for x in range(COLUMNS)] for y in range(ROWS)])
    return PhantomSlide(path, FIELD_PX, truth)


def rcb_class(size, percent):
    return cellularity.residual_cancer_burden(
        bed_length_mm=size.length_mm,
        bed_width_mm=size.width_mm,
        cellularity_percent=percent,
        in_situ_percent=0,
        positive_nodes=0,
    ).rcb_class


def judge(slide, model):
    start = time.process_time()
    found = cellularity.map_slide(slide.path, model, "auto")
    whole_s, start = time.process_time() - start, time.process_time()
    with Slide(slide.path, None) as opened:
        surveyed(found.scored, find_tissue(opened).pieces, Role.BED).in_proposed_bed  # noqa: B018
    share = (time.process_time() - start) / whole_s
    if found.proposal is None:
        return 1, 1, False, False, share
    zoom = slide.field_px / TRUTH_PX
    bed = shapely.transform(outline_of(slide.tumour > 0.5).convex_hull, lambda xy: xy * zoom)
    true, size = measure_bed(bed, found.slide.mpp, False), found.proposal.size
    percent = slide.cellularity_percent(bed)
    return (
        abs(size.length_mm / true.length_mm - 1),
        abs(size.width_mm / true.width_mm - 1),
        rcb_class(size, found.cellularity_percent) == rcb_class(true, percent),
        found.low_percent <= percent <= found.high_percent,
        share,
    )


def show(name, results):
    length, width, is_right, is_covered, share = np.array(results, float).T
    print(
        f"{name}: of {len(results)}, length within 10% in {(length <= 0.1).sum()} (median error "
        f"{np.median(length):.1%}), width in {(width <= 0.1).sum()} ({np.median(width):.1%}), "
        f"class right in {is_right.sum():.0f}, interval covers in {is_covered.sum():.0f}; "
        f"finding the tissue and the bed took {np.median(share):.1%} of the time",
        flush=True,
    )


def main(options):
    rng, work = np.random.default_rng(0), options.work
    model = cellularity.load_model(options.model)
    images = unseen_images(options.data, work, model)
    fields = real_fields(images)
    print(f"Real fields: {len(fields[0])} with carcinoma, {len(fields[1])} without")
    slides = (mosaic(work / "mosaic.tif", layout(rng), fields, rng) for _ in range(options.cases))
    show("Mosaics", [judge(slide, model) for slide in slides])

    labels = write_phantoms(work / "phantoms", range(12), 3, size_px=256)
    patches = cellularity.read_patches(labels, masks=labels.parent / "masks")
    model, results = cellularity.train(patches, "fast"), []
    for _ in range(options.cases):
        percent = layout(rng) * rng.choice([25, 45, 65, 85])
        results.append(judge(write_phantom_slide(work / "drawn.tif", percent), model))
    show("Generated", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("work", type=lambda text: Path(text).resolve())
    parser.add_argument("--cases", type=int, default=20)
    parser.add_argument("--model", default="tissue")
    warnings.simplefilter("ignore", Notice)
    main(parser.parse_args())

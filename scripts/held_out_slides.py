"""False carcinoma on whole slides of the specimens that the tissue model never saw.

    python scripts/held_out_slides.py DATA CLONES WORK [--model tissue]

Each held-out slide that has a clone in CLONES is written into WORK as a TIFF, and all are scored as
one cohort. On a slide without carcinoma, every invasive focus is false.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from atlas import atlas_slides, held_out_specimens

from senolab import Notice, workflows
from senolab.cases.results.folder import read_run
from senolab.cases.results.stored_map import read_slide_map
from senolab.maps.foci import find_foci
from senolab.phantoms.pyramid import write_pyramid
from senolab.tables.writer import write_table

FIELD_PX, COARSEST_MPP, NOTABLE_PERCENT = 1024, 1.05, 5


def write_tiff(slide, path):
    """From the tree's own level nearest 1 µm/px, so that nothing is resampled."""
    mpp = slide.mpp * 2 ** int(np.log2(COARSEST_MPP / slide.mpp))
    side_um = FIELD_PX * mpp

    def field_at(column, row):
        return slide.read(column * side_um, row * side_um, side_um, side_um, mpp, fineness=1.01)

    columns, rows = (int(np.ceil(side / side_um)) for side in slide.size_um)
    write_pyramid(path, field_at, columns, rows, mpp=mpp, field_px=FIELD_PX)


def report(name, found):
    whole, fields = found.scored, found.scored.fields
    area_cm2 = whole.bed_area_mm2 / 100
    invasive = fields["percent"] * (1 - fields["in_situ_percent"] / 100)
    notable = np.sum(invasive * fields["share"] >= NOTABLE_PERCENT)
    foci = find_foci(fields, whole.field_px, whole.slide.mpp, whole.model.uncertainty)
    convincing = sum(focus.is_convincing and focus.is_invasive for focus in foci)
    mean = np.average(invasive, weights=fields["share"])
    print(
        f"{name}: {area_cm2:.2f} cm², {mean:.2f}% invasive; "
        f"{notable} fields of {NOTABLE_PERCENT}% or more ({notable / area_cm2:.1f} a cm²); "
        f"{convincing} convincing invasive foci ({convincing / area_cm2:.1f} a cm²), of {len(foci)}"
    )


def main(data, clones, work, model, only_write):
    held_out, rows = held_out_specimens(data), []
    work.mkdir(parents=True, exist_ok=True)
    for name, row, slide in atlas_slides(data, clones):
        if row["specimen"] in held_out:
            if not (path := work / f"{name}.tif").exists():
                write_tiff(slide, path)
            rows.append([name, path.name])
    write_table(work / "manifest.csv", ["case", "slide"], rows)
    if only_write:
        return
    workflows.run_cohort(work / "manifest.csv", work / "results", model)
    for case in read_run(work / "results").cases:
        [entry] = case.slides
        report(case.name, read_slide_map(work / "results" / entry.folder, entry.inputs_key))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for folder in ("data", "clones", "work"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("--model", default="tissue")
    parser.add_argument("--only-write", action="store_true", help="Write the slides, and stop.")
    warnings.simplefilter("ignore", Notice)
    main(**vars(parser.parse_args()))

"""`senolab slide`: from one slide to its results folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from senolab.cases.results.folder import Case, Run, SlideEntry
from senolab.cases.results.stored_map import read_slide_map
from senolab.errors import InputError
from senolab.maps.bed_options import AUTO, as_names, as_role, keyword_of
from senolab.maps.mapping import announce
from senolab.maps.slide_map import SlideMap
from senolab.models.model import Model
from senolab.runs.pipeline import model_for, score_run
from senolab.slides.outlines.bed import as_frame
from senolab.store.files import PathLike


def run_slide(
    slide: PathLike,
    out: PathLike,
    model: Model | PathLike | None = None,
    bed: PathLike | None = None,
    *,
    bed_class: str | Sequence[str] = (),
    bed_frame: str | None = None,
    mpp: float | None = None,
    role: str = "bed",
    features: bool = False,
    weights: PathLike | None = None,
    device: str = "cpu",
) -> SlideMap:
    """Score a slide as `cellularity.map_slide` does, and write its results into the folder `out`.

    A run that was stopped goes on where it was, and a folder keeps its model unless another is
    named. `features` adds each field's features as HDF5.
    """
    if not isinstance(bed, str | os.PathLike | None):
        raise InputError("run_slide needs the bed as a file. Give a polygon to map_slide.")
    keyword = keyword_of(bed, bed_class, bed_frame)
    path = Path(slide).absolute()
    outline = str(Path(bed).absolute()) if bed and not keyword else None
    entry = SlideEntry(
        ".",
        str(path),
        outline,
        as_names(bed_class),
        mpp,
        bed_frame=as_frame(bed_frame),
        role=as_role(role, keyword),
        is_bed_proposed=keyword == AUTO,
    )
    run = Run(Path(out), [Case(path.stem, [entry])])
    score_run(run, model_for(out, model, weights, device), features)
    return announce(read_slide_map(run.folder, entry.inputs_key))

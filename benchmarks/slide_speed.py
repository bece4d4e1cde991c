"""`senolab slide` against the plain baseline, LazySlide and our own bare model, in one run.

    python benchmarks/slide_speed.py M2C_FOLDER [--sparse SLIDE] [--lazyslide PYTHON]

The slides are generated from real patches, or with --sparse from the fields of a real slide. The
shipped models are timed as whole commands, from start-up to the report. The slow ones are timed on
a few fields, with their start-up left out.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import shapely
from plain_baseline import FIELD_PX, baseline, real_fields, timed

from senolab import cellularity
from senolab.features.quality import inspect
from senolab.images.pictures import rescale
from senolab.maps.field_pixels import read_field
from senolab.models.scores import Field
from senolab.phantoms.patches import write_phantoms
from senolab.phantoms.pyramid import write_pyramid
from senolab.slides.slide import Slide
from senolab.threads import in_threads

_SAMPLE_FIELDS = 40
_SPARSE_SIDES = (28, 78)


def write_slide(path, fields, side, mpp):
    scanned = [rescale(rgb, 0.5 / mpp) for rgb in fields]

    def field_at(column, row):
        inside = min(column, row) > 0 and max(column, row) <= side
        return scanned[(row * side + column) % len(scanned)] if inside else None

    return write_pyramid(path, field_at, side + 2, side + 2, mpp=mpp, field_px=len(scanned[0]))


def fields_of(path):
    found = cellularity.map_slide(path)
    with Slide(path, None) as slide:
        return [read_field(slide, x["column"], x["row"], found.field_px, 0.5) for x in found.fields]


def run_slide(slide, side, mpp, model, device):
    field_px = FIELD_PX * 0.5 / mpp
    bed = shapely.box(*(field_px * edge for edge in (1, 1, side + 1, side + 1)))
    (outline := slide.with_suffix(".geojson")).write_text(shapely.to_geojson(bed))
    with tempfile.TemporaryDirectory() as out:
        options = ["--bed", outline, "--model", model, "--device", device, "--out", out, "--json"]
        seconds, peak_mb, printed = timed(sys.executable, "-m", "senolab", "slide", slide, *options)
    assert json.loads(printed)["tiles"] == side**2
    return seconds, peak_mb


def bare_model_s(model, fields):
    """The model's first stage alone, on fields that have been read already."""
    model = model.first_stage
    scorer = model.prepare()
    batch = [Field(rescale(rgb, 0.5 / model.mpp)) for rgb in fields[: scorer.batch_size]]
    list(in_threads(lambda batch: scorer.answer(batch, None), [batch] * 4))
    start = time.perf_counter()
    list(in_threads(lambda batch: scorer.answer(batch, None), [batch] * _SAMPLE_FIELDS * 2))
    return (time.perf_counter() - start) / (_SAMPLE_FIELDS * 2) / len(batch)


def stage_shares(model, path, side):
    """Each stage's share of the work on a field, timed on one thread, without any judge."""
    model = model.first_stage
    seconds, margin_px = {}, model.trained.method.margin_px

    def stage(name, work, *arguments):
        start, result = time.perf_counter(), work(*arguments)
        seconds[name] = seconds.get(name, 0) + time.perf_counter() - start
        return result

    with Slide(path, None) as slide:
        for place in range(_SAMPLE_FIELDS):
            where = 1 + place % side, 1 + place // side, round(FIELD_PX * 0.5 / slide.mpp)
            field = Field(
                stage("reading", read_field, slide, *where, model.mpp, margin_px), None, margin_px
            )
            stage("flags", inspect, field.own_rgb, model.mpp)
            stage("model", model.prepare().answer, [field], None)
    return ", ".join(f"{name} {part / sum(seconds.values()):.0%}" for name, part in seconds.items())


def paper_s(work, slide, device):
    """Its speed does not depend on what it was trained on, so a few phantoms serve."""
    patches = cellularity.read_patches(write_phantoms(work / "phantoms", range(8), 3, size_px=96))
    cellularity.train(patches, "paper", device=device).save(model := work / "paper.safetensors")
    side = 6 if device == "cpu" else 20
    (one_s, _), (many_s, peak_mb) = (run_slide(slide, n, 0.5, model, device) for n in (2, side))
    return (many_s - one_s) / (side**2 - 4), peak_mb


def main(arguments, work):
    side, device, fields = arguments.side, arguments.device, real_fields(arguments.m2c)
    plain_s, peak_mb = baseline(arguments.m2c, device)
    peers = {"baseline": plain_s}

    def show(name, seconds, peak_mb, more=""):
        ratios = ", ".join(f"{s / seconds:.1f}× {peer}" for peer, s in peers.items())
        print(
            f"{name}: {1000 * seconds:.1f} ms a field, {ratios}, {peak_mb:.0f} MB{more}", flush=True
        )

    show("plain baseline", plain_s, peak_mb)
    if arguments.lazyslide:
        small = write_slide(work / "small.tif", fields, 12, 0.5)
        _, peak_mb, printed = timed(
            arguments.lazyslide, Path(__file__).with_name("lazyslide_run.py"), small
        )
        peers["LazySlide"] = float(printed.split()[-1])
        show("LazySlide", peers["LazySlide"], peak_mb)
    for mpp in arguments.mpp:
        slide = write_slide(work / f"{mpp}.tif", fields, side, mpp)
        for name in arguments.model:
            seconds, peak_mb = run_slide(slide, side, mpp, name, device)
            model = cellularity.load_model(name, device=device)
            bare_s, each_s = bare_model_s(model, fields), seconds / side**2
            more = f"; {each_s / bare_s:.2f} times its bare model ({1000 * bare_s:.1f} ms)"
            more += f"; {stage_shares(model, slide, side)}"
            show(f"{name}, {side**2} fields at {mpp} µm/px", each_s, peak_mb, more)
    sparse = fields_of(arguments.sparse) if arguments.sparse else []
    for side in _SPARSE_SIDES if sparse else ():
        slide = write_slide(work / "sparse.tif", sparse, side, 0.5)
        seconds, peak_mb = run_slide(slide, side, 0.5, "tissue", device)
        show(f"tissue, {side**2} fields of {arguments.sparse.name}", seconds / side**2, peak_mb)
    if arguments.paper:  # last, since its training would count in the peak of every later command
        show("paper", *paper_s(work, write_slide(work / "paper.tif", fields, 20, 0.5), device))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("m2c")
    parser.add_argument("--lazyslide", help="the Python of an environment that has LazySlide")
    parser.add_argument("--sparse", type=Path, help="a real slide with little tumour")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--side", type=int, default=50, help="the bed's side in fields")
    parser.add_argument("--mpp", type=float, nargs="+", default=[0.5, 0.25])
    parser.add_argument("--model", nargs="+", default=["tissue", "starter", "starter-fast"])
    parser.add_argument("--paper", action=argparse.BooleanOptionalAction, default=True)
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))

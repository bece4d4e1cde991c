"""How long a large trial takes to read, list, compare and export.

    python benchmarks/export_speed.py WORK_FOLDER [--cases 2000] [--fields 400] [--skip qupath]

The results are drawn, so no slide or model is needed. They are made if the folder lacks them.
Half the cases are corrected and signed off. DICOM is left out, as it needs slides.
"""

import argparse
import math
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from senolab import workflows
from senolab.cases.results.folder import Case, Run, SlideEntry, read_run
from senolab.cases.results.stored_map import write_slide_map
from senolab.cases.reviewed_case import ReviewedCase
from senolab.features.stains import REFERENCE
from senolab.maps.fields import unscored_fields
from senolab.maps.slide_map import ModelFacts, SlideFacts, SlideMap
from senolab.models.method import Runtime
from senolab.models.uncertainty import Uncertainty
from senolab.review.service import ReviewService
from senolab.slides.geometry.tiling import tile

MODEL = ModelFacts("drawn", "drawn", 0.5, "", Uncertainty(0.2, 0.1, 2, focus_margin=0.08))
FIELD_PX = 512


def drawn_slide(name: str, fields_across: int, rng: np.random.Generator) -> SlideMap:
    side_px = fields_across * FIELD_PX
    bed = shapely.box(0, 0, side_px, side_px)
    fields = unscored_fields(tile(bed, FIELD_PX))
    has_tumour = rng.random(len(fields)) < rng.uniform(0.02, 0.6)
    percent = rng.uniform(5, 80, len(fields)).round() * has_tumour
    fields["percent"] = fields["raw_percent"] = percent
    fields["low_percent"], fields["high_percent"] = MODEL.uncertainty.patch(percent)
    facts = SlideFacts(f"{name}.svs", name, "aperio", 0.5, (side_px, side_px), (0, 0))
    return SlideMap(facts, MODEL, bed, "bed.geojson", FIELD_PX, REFERENCE, fields)


def make_trial(folder: Path, cases: int, fields: int) -> None:
    rng, run = np.random.default_rng(0), Run(folder, [])
    for number in range(cases):
        name, nodes = f"{number:05}", float(rng.choice([0, 0, 1, 5]))
        entry = SlideEntry(f"slides/{name}", f"{name}.svs")
        write_slide_map(folder / entry.folder, drawn_slide(name, math.isqrt(fields), rng), "")
        findings = {"bed_length_mm": 20, "bed_width_mm": 12, "in_situ_percent": 0}
        findings |= {"positive_nodes": nodes, "largest_metastasis_mm": 2 * nodes}
        run.cases.append(Case(name, [entry], findings))
    run.save()
    run = read_run(folder)
    for entry in run.cases[::2]:
        case = ReviewedCase(run, entry)
        correction = {"kind": "set", "slide": 0, "field": (0, 0), "percent": 90}
        for asked in (correction, {"kind": "sign-off"}):
            seen = {"revision": case.result().revision, "basis": case.basis}
            case.record({"author": "Benchmark"} | seen | asked)


def comment(service: ReviewService, case_id: str) -> None:
    seen = service.case(case_id)
    asked = {"kind": "comment", "text": "Seen", "author": "Benchmark"}
    service.record(asked | {name: seen[name] for name in ("revision", "basis")}, case_id)


def timed(name: str, job: Callable[[], object]) -> None:
    start, start_cpu = time.perf_counter(), time.process_time()
    job()
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - start_cpu
    print(f"| {name} | {seconds:.2f} | {cpu_seconds:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--fields", type=int, default=400, help="on each case's slide")
    parser.add_argument("--skip", nargs="*", default=[], help="jobs to leave out")
    asked = parser.parse_args()
    folder = asked.folder / f"trial-{asked.cases}-{asked.fields}"
    if not folder.exists():
        make_trial(folder, asked.cases, asked.fields)

    shutil.rmtree(folder / "cases", ignore_errors=True)
    service = ReviewService(folder, None, Runtime())
    with tempfile.TemporaryDirectory() as out:
        jobs: dict[str, Callable[[], object]] = {
            "read_results": partial(workflows.read_results, folder),
            "review-starts-and-writes-reports": ReviewService(folder, None, Runtime()).start,
            "review-starts-again": service.start,
            "worklist": service.worklist,
            "correction": partial(comment, service, read_run(folder).cases[1].id),
            "tables-after-it": service.publish,
            "agree": partial(workflows.agree_folder, folder, report=Path(out, "agreement.html")),
        }
        for name in ("xlsx", "redcap", "synoptic", "methods", "qupath"):
            jobs[name] = partial(workflows.export_results, folder, out, format=name)
        print(f"| {asked.cases:,} cases | Seconds | Of the processor |\n|---|---|---|")
        for name, job in jobs.items():
            if name not in asked.skip:
                timed(name, job)


if __name__ == "__main__":
    main()

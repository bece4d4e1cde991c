"""A review's corrections as labelled patches, to calibrate or train a model with."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from senolab.cases.case_readings import CaseReadings
from senolab.cases.corrections.corrected_slide import CorrectedSlide
from senolab.cases.findings.case_result import CaseResult
from senolab.cases.log.changes import Change, OnSlide
from senolab.cases.log.review_log import ReviewLog
from senolab.cases.results.folder import MODEL, read_run, safe_name
from senolab.errors import InputError, name_some, notify
from senolab.progress import track
from senolab.slides.geometry.tiling import square, tile
from senolab.slides.slide import Box, Slide
from senolab.store.files import PathLike, check_writable, replacing
from senolab.store.overwriting import check_replaceable, remove
from senolab.tables.writer import write_table

PATCH_MPP = 0.5
TISSUE_TABLE = "tissue.csv"
_FIELD_PX, _FOCUS_PX = 512, 384
_FIELDS_A_REGION = 10
_NEARLY_WHOLE = 0.95
_COLUMNS = ["image", "cellularity_percent", "patient", "set_for", "set_by", "set_at"]
_TISSUE_COLUMNS = ["image", "mpp", "label", "patient", "source"]
_SOURCE = "review"
_CARCINOMA, _NO_CARCINOMA = "in_situ;invasive", "none;benign"
# "Benign" is also her word for a focus of lymphocytes or ink, which has no epithelium.
_CALL_LABELS = {"benign": _NO_CARCINOMA, "accept": _CARCINOMA}


@dataclass(frozen=True)
class _Patch:
    """A field has a `percent`. A focus has only its `label`."""

    box: Box
    label: str
    percent: float | None
    noun: str
    change: Change


def export_corrections(
    results: PathLike,
    out: PathLike,
    *,
    fields_per_region: int = _FIELDS_A_REGION,
    signed_only: bool = False,
    slides: PathLike | None = None,
    reader: str | None = None,
) -> Path:
    """Write the fields whose cellularity was set in review as patches; return their labels table.

    A region's value is a mean, so it labels at most `fields_per_region` of its fields, evenly
    spread. `slides` is a folder in which to look for slides that have moved. Beside the table,
    `tissue.csv` lists the same patches and each called focus, for `tissue.train`. Where only foci
    were called, that is the table returned. The corrections are those of each case's final
    result, or those of one `reader`.
    """
    labels, notes = write_corrections(results, out, fields_per_region, signed_only, slides, reader)
    for note in notes:
        notify(note)
    return labels


def write_corrections(
    results: PathLike,
    out: PathLike,
    fields_per_region: int = _FIELDS_A_REGION,
    signed_only: bool = False,
    slides: PathLike | None = None,
    reader: str | None = None,
) -> tuple[Path, list[str]]:
    """The table, and notes on what was left out, which the review page shows itself."""
    run, labels = read_run(results), Path(out) / "labels.csv"
    for table in (labels, labels.with_name(TISSUE_TABLE)):
        check_replaceable(table)
    log, too_small, overruled = ReviewLog(run.folder), 0, []
    reviewed, roster = log.stamps(), log.roster()
    written: list[tuple[str, str, _Patch]] = []
    for entry in track([case for case in run.cases if case.name in reviewed], "Cases"):
        readings = CaseReadings(run, entry, roster)
        if reader is None:
            result = readings.final()
        else:
            result = readings.by(roster.reader(reader).name).result()
        case = readings.by(result.reader)
        if signed_only and not result.sign_off:
            continue
        for number, corrected in case.corrected().items():
            regions = list(_fields_of_regions(corrected, fields_per_region))
            too_small += regions.count([])
            patches = [patch for fields in regions for patch in fields] + list(_foci(corrected))
            kept = [patch for patch in patches if not _is_overruled(patch, corrected, result)]
            if len(kept) < len(patches):
                overruled.append(entry.name)
            if kept:
                check_writable(labels)
                stem = safe_name(entry.name, case.slides[number].key)
                with case.open_slide(number, Path(slides) if slides else None) as slide:
                    for patch in kept:
                        written.append(
                            (_write(patch, slide, stem, labels.parent), entry.name, patch)
                        )
    notes = []
    if too_small:
        notes.append(f"Corrections that cover no whole field give no patch: {too_small}.")
    if overruled:
        notes.append(
            f"Case {name_some(dict.fromkeys(overruled))}: labels that the sign-off overrules are "
            "left out. It says that there is no tumour, or that the case is not evaluable."
        )
    if not written:
        wanted = "signed-off corrections" if signed_only else "corrections"
        raise InputError(
            f"{results} has no {wanted} that cover a whole field. "
            "Set some fields' cellularity, or call some foci, in `senolab review` first."
            + "".join(f" {note}" for note in notes)
        )
    return _write_tables(labels, written), notes


def export_advice(results: PathLike, table: Path) -> str:
    """What to do with an export. It names the model that was reviewed, and not the default."""
    model, tissue = (
        shlex.quote(str(p)) for p in (Path(results, MODEL), table.with_name(TISSUE_TABLE))
    )
    lines = [f"Wrote {table}"]
    if table.name != TISSUE_TABLE:
        command = f"senolab patches calibrate {shlex.quote(str(table))} --model {model} --out MODEL"
        lines.append(f"Calibrate the reviewed model with: {command}")
    command = f"senolab tissue train {tissue} --start {model} --out MODEL"
    return "\n".join([*lines, f"If it is a tissue network, train it further with: {command}"])


def _write_tables(labels: Path, written: list[tuple[str, str, _Patch]]) -> Path:
    tissue = labels.with_name(TISSUE_TABLE)
    rows = ([image, PATCH_MPP, patch.label, case, _SOURCE] for image, case, patch in written)
    write_table(tissue, _TISSUE_COLUMNS, rows)
    fields = [
        [image, patch.percent, case, patch.noun, patch.change.author, patch.change.time]
        for image, case, patch in written
        if patch.percent is not None
    ]
    if not fields:
        remove(labels)  # an earlier export's corrections no longer stand
        return tissue
    write_table(labels, _COLUMNS, fields)
    return labels


def _write(patch: _Patch, slide: Slide, stem: str, folder: Path) -> str:
    side, kind = (_FOCUS_PX, "_focus") if patch.percent is None else (_FIELD_PX, "")
    name = f"images/{stem}{kind}_x{patch.box[0]:.0f}_y{patch.box[1]:.0f}.png"
    with replacing(folder / name) as draft:
        Image.fromarray(slide.read(patch.box, side, side)).save(draft, compress_level=3)
    return name


def _is_overruled(patch: _Patch, slide: CorrectedSlide, result: CaseResult) -> bool:
    # No residual invasive tumour leaves room for in situ carcinoma.
    return bool(result.not_evaluable) or (result.clears(slide.role) and "invasive" in patch.label)


def _fields_of_regions(slide: CorrectedSlide, most: int) -> Iterator[list[_Patch]]:
    side = slide.original.field_px
    # A drawing may reach past the tumour, but one at 0% holds none even outside the bed.
    empty = [region for region in slide.painting.regions if region.percent == 0]
    for region in [region for region in slide.regions if region.percent] + empty:
        change = slide.changes[region.stroke.change]
        if isinstance(change.action, OnSlide):
            tiling = tile(region.area, side)
            whole = np.flatnonzero(tiling.share >= _NEARLY_WHOLE)
            count = min(most, len(whole))
            chosen = whole[((np.arange(count) + 0.5) * len(whole) / max(1, count)).astype(int)]
            label = _CARCINOMA if region.percent else _NO_CARCINOMA
            boxes = (square(tiling.column[i], tiling.row[i], side).bounds for i in chosen)
            yield [_Patch(box, label, region.percent, change.action.noun, change) for box in boxes]


def _foci(slide: CorrectedSlide) -> Iterator[_Patch]:
    """A square at each called focus's centre, unless a later correction says otherwise there."""
    reach = round(_FOCUS_PX * PATCH_MPP / slide.original.slide.mpp / 2)
    for call in slide.calls:
        x, y = call.at
        box, label = (x - reach, y - reach, x + reach, y + reach), _CALL_LABELS.get(call.kind)
        yield _Patch(box, label or call.kind.value, None, "focus", slide.changes[call.change])

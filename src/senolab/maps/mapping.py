"""From a slide and a model to the slide's map."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from senolab.errors import notify
from senolab.maps.bed_options import AUTO, as_names, as_role, keyword_of
from senolab.maps.feature_file import feature_writer
from senolab.maps.fields import record_type, unscored_fields
from senolab.maps.flags import SLIDE_FLAGS
from senolab.maps.foci import find_foci, places_of
from senolab.maps.judging import judge_fields
from senolab.maps.proposal import propose_bed
from senolab.maps.scoring import FieldScorer, sample_stains
from senolab.maps.slide_map import ModelFacts, Role, SlideFacts, SlideMap
from senolab.models.loading import DEFAULT, as_model
from senolab.models.model import Model
from senolab.models.scores import FIELD_UM
from senolab.progress import Advance, progress_bar
from senolab.slides.geometry.shapes import Area
from senolab.slides.geometry.tiling import Tiling, field_size_px, tile
from senolab.slides.outlines.bed import Bed, read_bed
from senolab.slides.readers.identity import slide_fingerprint
from senolab.slides.slide import Slide
from senolab.slides.tissue import find_tissue
from senolab.store.checkpoints import Checkpoints
from senolab.store.files import PathLike

FIELDS_A_STEP = 128
_BAND_FIELDS = 12
"""Fields are scored down bands this wide, so that the tiles which rows share are still at hand."""
_FEWEST_PLACES = 5
_MAPPING_SHARE = 0.6


def map_slide(
    slide: PathLike,
    model: Model | PathLike = DEFAULT,
    bed: PathLike | Area | None = None,
    *,
    bed_class: str | Sequence[str] = (),
    bed_frame: str | None = None,
    mpp: float | None = None,
    role: str = "bed",
) -> SlideMap:
    """Score every field of a slide's tumour bed. Nothing is written.

    `bed` is a Shapely polygon in slide pixels, or a viewer's file of outlines, among which
    `bed_class` chooses by class or name. With "auto" the bed is proposed. Without it the detected
    tissue is scored, which is not a tumour bed. `bed_frame` says what the coordinates count: scan,
    glass, stored or slide. `mpp` gives the scan's µm/px, where the file records none or a wrong
    one. With the `role` "node", deposits are looked for.
    """
    keyword = keyword_of(bed, bed_class, bed_frame)
    kind = as_role(role, keyword)
    loaded = as_model(model)
    with Slide(slide, mpp) as opened:
        area = find_bed(opened, None if keyword else bed, as_names(bed_class), bed_frame)
        with progress_bar(opened.path.name, len(tiling_of(opened, area))) as advance:
            result = map_open_slide(opened, loaded, area, advance, Checkpoints())
    result = surveyed(result, area.pieces, kind)
    return announce(result.in_proposed_bed if keyword == AUTO else result)


def surveyed(result: SlideMap, pieces: Sequence[Area], role: Role) -> SlideMap:
    """Add a node's deposits; or, for whole tissue, the proposed bed and the places outside it."""
    if role == Role.BED and result.outline:
        return result
    fields, field_px, mpp = result.fields, result.field_px, result.slide.mpp
    foci = find_foci(fields, field_px, mpp, result.model.uncertainty, role == Role.NODE, pieces)
    proposal = propose_bed(foci, pieces or [result.bed], mpp) if role == Role.BED else None
    if proposal is None:
        places = places_of(foci, fields, field_px, mpp, _FEWEST_PLACES)
    else:
        bed = proposal.bed
        outside = [focus for focus in foci if not bed.intersects(focus.hull)]
        places = places_of(outside, fields[:0], field_px, mpp, _FEWEST_PLACES)
    return replace(result, role=role, proposal=proposal, places=tuple(places), pieces=tuple(pieces))


def announce(result: SlideMap) -> SlideMap:
    """Tell the user what was assumed, and what is wrong with the slide."""
    for note in result.notes:
        notify(note)
    for flag in result.slide_flags:
        notify(f"{result.slide.name}: {SLIDE_FLAGS[flag]}")
    return result


def find_bed(
    slide: Slide, outline: PathLike | Area | None, classes: Sequence[str], frame: str | None = None
) -> Bed:
    if outline is None:
        tissue = find_tissue(slide)
        return Bed(tissue.stained, pieces=tissue.pieces)
    return read_bed(outline, classes, slide, frame)


def tiling_of(slide: Slide, bed: Bed) -> Tiling:
    return tile(bed.area, field_size_px(FIELD_UM, slide.mpp))


class _Stages:
    """One count of fields for both stages. The judge's windows are not known beforehand."""

    def __init__(self, advance: Advance, fields: int, has_judge: bool) -> None:
        self._advance, self._fields, self._done = advance, fields, 0.0
        self._mapping_share = _MAPPING_SHARE if has_judge else 1

    def mapping(self, fields: int) -> None:
        self._reach(self._done + self._mapping_share * fields)

    def judging(self, windows: int) -> None:
        left = self._fields - self._done
        self._reach(self._done + left * min(1, windows / (1 + (1 - _MAPPING_SHARE) * self._fields)))

    def finish(self) -> None:
        self._reach(self._fields)

    def _reach(self, done: float) -> None:
        if step := int(done) - int(self._done):
            self._advance(step)
        self._done = done


def map_open_slide(
    slide: Slide,
    model: Model,
    bed: Bed,
    advance: Advance,
    checkpoints: Checkpoints,
    features: Path | None = None,
) -> SlideMap:
    """As `map_slide`. With a file to write `features` to, every field is scored afresh."""
    tiling = tiling_of(slide, bed)
    fields = unscored_fields(tiling, record_type(model.trained.method.tells_classes))
    result = SlideMap(
        SlideFacts(
            slide.path.name,
            slide_fingerprint(slide.path),
            slide.vendor,
            slide.mpp,
            slide.size_px,
            slide.offset_px,
        ),
        ModelFacts(
            model.trained.name, model.fingerprint, model.mpp, model.caveat, model.uncertainty
        ),
        bed.area,
        bed.outline,
        tiling.field_px,
        sample_stains(slide, tiling, model.mpp),
        fields,
        bed.notes,
    )
    order = np.lexsort((tiling.column, tiling.row, tiling.column // _BAND_FIELDS))
    stages = _Stages(advance, len(tiling), has_judge=model.trained.judge is not None)
    with ExitStack() as stack:
        add_features = None
        if features:
            add_features = stack.enter_context(feature_writer(features, slide, tiling))
            checkpoints, order = Checkpoints(), np.sort(order)  # the file is in the table's order
        scorer = FieldScorer(slide, model, tiling, result.stains, fields, add_features)
        for turns, records in checkpoints.within("in bands").in_steps(
            len(order), FIELDS_A_STEP, lambda x: scorer.mapped(order[x].tolist()), stages.mapping
        ):
            fields[order[turns]] = records
    judged = judge_fields(
        slide, model, tiling, range(len(tiling)), fields, checkpoints, stages.judging
    )
    stages.finish()
    return replace(result, judged_foci=judged)

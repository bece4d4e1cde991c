"""One slide of a case under review."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
from cachetools import LRUCache

from senolab.cases.changes import (
    AcceptBed,
    CallFocus,
    Change,
    DrawBed,
    OnSlide,
    SetOverall,
    SetRole,
)
from senolab.cases.corrected_slide import CorrectedSlide, RedrawnBed, redraw
from senolab.cases.own_regions import deposits_of, tumour_to_keep
from senolab.cases.results_folder import Identity
from senolab.cases.review_log import ReviewLog
from senolab.cases.survey import Survey
from senolab.cases.unaided import UnaidedSlide, without_model
from senolab.maps.scoring import FieldScorer
from senolab.maps.slide_map import Role, SlideMap
from senolab.models.model import Model
from senolab.slides.reader import Slide

_STEPS_KEPT = 20
Ids = tuple[int, ...]


@dataclass
class _Own:
    """A slide's changes, in the order in which they take effect."""

    role: Role
    calls: list[Change] = field(default_factory=list)
    beds: list[Change] = field(default_factory=list)
    regions: list[Change] = field(default_factory=list)
    overall_percent: float | None = None
    overall_id: int = 0
    accepted_bed: str = ""


class ReviewedSlide:
    """A slide's map, and the steps by which corrections lead from it, kept for a quick undo."""

    def __init__(self, case: str, original: SlideMap, log: ReviewLog, identity: Identity) -> None:
        self.original, self._case, self._log = original, case, log
        self._old_field_px = identity.old_field_px
        self.key = f"{original.slide.fingerprint}-{identity.number}"
        """Corrections apply to the scan that they were made on, whatever its name or model."""
        self._surveys: dict[Role, Survey] = {}
        self._uncorrected: dict[Role, CorrectedSlide] = {}
        self._beds: LRUCache[tuple[Ids, int], tuple[SlideMap, RedrawnBed]] = LRUCache(1)
        self._steps: LRUCache[tuple[object, Ids], CorrectedSlide] = LRUCache(_STEPS_KEPT)
        self._last: tuple[Ids, CorrectedSlide] | None = None

    def survey(self, role: Role) -> Survey:
        if role not in self._surveys:
            self._surveys[role] = Survey(self.original, role)
        return self._surveys[role]

    def uncorrected(self, role: Role) -> CorrectedSlide:
        if role not in self._uncorrected:
            self._uncorrected[role] = CorrectedSlide.of(self.survey(role).map)
        return self._uncorrected[role]

    def corrected(self, changes: list[Change]) -> CorrectedSlide:
        """The same object for as long as the slide's own changes are the same."""
        changes = [change for change in changes if change.slide == self.key]
        if self._last is None or self._last[0] != _ids(changes):
            own = self._own(changes)
            slide = replace(self._with_regions(own), overall_percent=own.overall_percent)
            if own.overall_percent and slide.bed.is_empty:
                slide = replace(slide, outside=slide.outside | {own.overall_id})
            is_accepted = bool(own.accepted_bed) and own.accepted_bed == slide.bed_key
            self._last = _ids(changes), replace(slide, is_bed_accepted=is_accepted)
        return self._last[1]

    def score_more(self, changes: list[Change], slide: Slide, model: Model, most: int) -> None:
        """Score, and keep, some of the fields that a redrawn bed has taken in."""
        corrected = self.corrected(changes)
        own = self._own([change for change in changes if change.slide == self.key])
        tiling = self._bed(corrected.original, own.beds).tiling
        scorer = FieldScorer(slide, model, tiling, self.original.stains, corrected.model_fields)
        records = np.array(list(scorer.scored(corrected.unscored[:most].tolist())))
        self._log.add_fields(self._case, self.original.digest, records)
        self._steps.clear()
        self._last = None

    def forget_steps(self) -> None:
        self._steps.clear()
        self._beds.clear()
        self._last = None

    def _own(self, changes: list[Change]) -> _Own:
        own = _Own(self.original.role)
        beds: dict[Role, list[Change]] = defaultdict(list)  # a tumour bed is no node's outline
        for change in changes:
            match action := change.action:
                case SetRole():
                    own.role = action.role
                case SetOverall():
                    own.overall_percent, own.overall_id = action.percent, change.id
                case AcceptBed():
                    own.accepted_bed = action.bed_key
                case CallFocus():
                    own.calls.append(change)
                case OnSlide():
                    on_grid = action.on_grid(action.field_px or self._old_field_px)
                    kept = beds[own.role] if isinstance(action, DrawBed) else own.regions
                    kept.append(replace(change, action=on_grid))
        own.beds = beds[own.role]
        return own

    def _with_regions(self, own: _Own) -> CorrectedSlide:
        survey, regions = self.survey(own.role), own.regions
        marked = tumour_to_keep(survey, own.calls, regions)
        bed_key = own.role, _ids(own.beds), marked.wkb
        start = bed_key, _ids(own.calls)
        steps = [(start, _ids(regions[:count])) for count in range(len(regions) + 1)]
        before = self._steps.get(((bed_key, _ids(own.calls[:-1])), _ids(regions)))
        if own.calls and before and steps[-1] not in self._steps:
            quick = before.with_one_more_call(own.calls[-1], survey.after(own.calls, marked))
            if quick:
                self._steps[steps[-1]] = quick
        done = max((count for count, step in enumerate(steps) if step in self._steps), default=0)
        slide = self._steps.get(steps[done]) or self._start(own, survey.after(own.calls, marked))
        self._steps[steps[done]] = slide
        for change, step in zip(regions[done:], steps[done + 1 :], strict=True):
            slide = self._steps[step] = slide.with_region(change)
        if own.role == Role.NODE and (slide.regions or slide.is_bed_edited):
            return replace(slide, deposits=deposits_of(survey, slide))
        return slide

    def _bed(self, shown: SlideMap, beds: list[Change]) -> RedrawnBed:
        key = _ids(beds), id(shown.bed)  # the map is kept too, so its bed's id is not reused
        if key not in self._beds:
            self._beds[key] = shown, redraw(shown, beds, self.survey(shown.role).map.bed)
        return self._beds[key][1]

    def _start(self, own: _Own, shown: SlideMap) -> CorrectedSlide:
        if own.beds and own.role.is_counted:
            extra = self._log.scored_fields(self._case, self.original.digest)
            slide = CorrectedSlide.within(self._bed(shown, own.beds), shown, extra)
        else:
            slide = CorrectedSlide.of(shown)
        return slide.with_calls(own.calls) if own.calls else slide


class BlindSlide(ReviewedSlide):
    """A blind reader's slide, which has her bed and her own cellularity and no map."""

    def __init__(self, case: str, original: SlideMap, log: ReviewLog, identity: Identity) -> None:
        super().__init__(case, without_model(original), log, identity)

    def _with_regions(self, own: _Own) -> CorrectedSlide:
        bed = self._bed(self.original, own.beds).area if own.beds else self.original.bed
        return UnaidedSlide.with_bed(replace(self.original, role=own.role), bed)


def _ids(changes: list[Change]) -> Ids:
    return tuple(change.id for change in changes)

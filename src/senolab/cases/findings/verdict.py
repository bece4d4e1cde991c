"""A pathologist's verdict on a case, which outlasts the sign-off that gave it."""

from collections.abc import Mapping
from dataclasses import replace

from senolab.cases.corrections.corrected_slide import CorrectedSlide
from senolab.cases.findings.case_result import CaseResult
from senolab.cases.log.changes import (
    Change,
    OnSlide,
    SetOverall,
    SignOff,
    in_force,
    marks_invasion,
)
from senolab.cases.outcome import Outcome, Source, confirmed_clear, outcome_of
from senolab.maps.slide_map import Role

_OF_THE_BED = ("bed_length_mm", "bed_width_mm", "in_situ_percent")


def standing_verdict(changes: list[Change], slides: Mapping[str, CorrectedSlide]) -> SignOff | None:
    """That of her last sign-off, through reopening and reruns, until a later correction wins.

    "No invasive tumour" yields only to tumour that she marks, or to a slide that she had not seen.
    """
    last = next((one for one in reversed(changes) if isinstance(one.action, SignOff)), None)
    verdict = last.action if last else None
    if not (last and isinstance(verdict, SignOff) and verdict.has_verdict) or verdict.chosen:
        return None
    since = [change for change in in_force(changes) if change.id > last.id]
    if not verdict.no_tumour:
        is_corrected = any(isinstance(change.action, OnSlide | SetOverall) for change in since)
        return None if is_corrected else verdict
    beds = {key: slide for key, slide in slides.items() if slide.role == Role.BED}
    seen = verdict.signed.slides if verdict.signed else None
    if seen and any(
        slide.holds_tumour and not (key in seen and seen[key].role == Role.BED)
        for key, slide in beds.items()
    ):
        return None
    of_the_bed = [change for change in since if not change.slide or change.slides & beds.keys()]
    return None if any(map(marks_invasion, of_the_bed)) else verdict


def with_verdict(result: CaseResult, verdict: SignOff) -> CaseResult:
    """The result under this verdict, in place of any that it had."""
    plain = result.before_verdict or result
    judged = replace(result, findings=plain.findings, sources=plain.sources, outcome=plain.outcome)
    judged = replace(judged, verdict=verdict, before_verdict=plain)
    outcome = plain.outcome
    if verdict.not_evaluable:
        return replace(judged, outcome=Outcome(note=f"Not evaluable: {verdict.not_evaluable}"))
    if plain.problems:
        return replace(judged, outcome=Outcome())
    if verdict.tumour_present and outcome.bed and outcome.is_unconfirmed:
        bed = replace(outcome.bed, tumour_detected=True)
        return replace(judged, outcome=outcome_of(bed, plain.findings))
    if not verdict.no_tumour:
        return judged
    if plain.findings["in_situ_percent"] == 100:
        return replace(judged, outcome=confirmed_clear(plain.findings, in_situ=outcome.bed))
    # The size that the model proposed for tumour that is not there is not signed.
    dropped = [name for name in _OF_THE_BED if plain.sources.get(name) == Source.PROPOSED]
    sources = {name: source for name, source in plain.sources.items() if name not in dropped}
    findings = plain.findings | dict.fromkeys(dropped)
    return replace(judged, findings=findings, sources=sources, outcome=confirmed_clear(findings))

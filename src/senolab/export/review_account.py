"""The methods paragraph's sentences on review. Each claims only what the log shows."""

from collections import Counter
from collections.abc import Iterator

from senolab.cases.findings.case_result import CaseResult, FinalBy, SignedReading
from senolab.cases.findings.course import difference
from senolab.cases.log.changes import OnSlide, in_force
from senolab.cases.log.readers import ADJUDICATION, name_key
from senolab.cases.log.trial import Plan, Roster
from senolab.export.counting import counted, listed


def review_sentences(results: list[CaseResult], roster: Roster) -> Iterator[str]:
    signed = [one for result in results for one in result.readers_sign_offs]
    if not signed:
        yield "No case was signed off by a reviewer, so all these results are proposed."
        return
    yield from _plan(signed, roster)
    yield from _readings(signed, roster)
    standing = [reading for result in results for reading in result.signed_readings]
    if aided := [reading for reading in standing if not reading.is_unaided]:
        corrected = sum(
            any(isinstance(change.action, OnSlide) for change in in_force(reading.changes))
            for reading in aided
        )
        yield (
            f"The bed or its map was corrected in {corrected:,} of the "
            f"{counted(len(aided), 'reading')} that started from the model's."
        )
    yield from _settling(results, roster.threshold)
    yield from _adjudication([one for one in results if one.final_by == FinalBy.ADJUDICATION])
    if unsettled := sum(result.is_unsettled for result in results):
        yield f"There was no final result yet for {counted(unsettled, 'case')}."
    if unsigned := sum(not result.sign_off for result in results) - unsettled:
        yield f"The results of {counted(unsigned, 'case')} were not signed off, and are proposed."


def _plan(signed: list[SignedReading], roster: Roster) -> Iterator[str]:
    if not (plan := roster.plan):
        return
    stated = [one.id for one in roster.acts if isinstance(one.act, Plan)]
    earlier = sum(one.sign_off.id < stated[-1] for one in signed)
    when = f"after {counted(earlier, 'sign-off')}" if earlier else "before these cases were signed"
    verb = "stated" if len(stated) == 1 else "last amended"
    yield (
        f"The plan, {verb} {when}, named {counted(len(plan.readers), 'reader')} and required "
        f"{counted(plan.readings, 'reading')} of each case."
    )


def _readings(signed: list[SignedReading], roster: Roster) -> Iterator[str]:
    first, later = [one for one in signed if one.round == 1], [o for o in signed if o.round > 1]
    names = {name_key(one.sign_off.author) for one in first}
    by_case = Counter(one.result.case for one in first)
    fewest, most = min(by_case.values()), max(by_case.values())
    each = counted(most, "reading") if fewest == most else f"{fewest} to {most} readings"
    yield (
        f"In all, {counted(len(names), 'reviewer')} signed off {counted(len(by_case), 'case')} "
        f"({each} of each)."
    )
    noun = "first reading" if later else "reading"
    blind = [one for one in first if one.result.is_blind]
    if not blind:
        yield f"Every {noun} was signed after the model's result had been shown."
    elif len(blind) == len(first):
        yield f"Every {noun} was signed blind to the model's result for its case."
    else:
        yield (
            f"The reader was blind to the model's result for the case in {len(blind):,} of the "
            f"{len(first):,} {noun}s, and had been shown it in the rest."
        )
    if primed := _after_other_cases(blind, roster):
        yield (
            f"Before at least {primed:,} of the blind ones, the reader had had access to the "
            "model's results for other cases."
        )
    if later:
        sighted = sum(not one.result.is_blind for one in later)
        yield (
            f"Readers signed a case again {counted(len(later), 'time')}, in {sighted:,} of them "
            "with access to the model's result; every earlier reading was kept."
        )
    if most > 1:
        yield from _independence(signed)


def _after_other_cases(blind: list[SignedReading], roster: Roster) -> int:
    """How many were signed once the model had been opened to their reader for an earlier one."""
    opened: dict[str, int] = {}
    for one in blind:
        if at := roster.model_opened_at(one.sign_off):
            opened[one.result.reader] = min(at, opened.get(one.result.reader, at))
    return sum(opened.get(one.result.reader, one.sign_off.id) < one.sign_off.id for one in blind)


def _independence(signed: list[SignedReading]) -> Iterator[str]:
    sights = Counter(one.saw_others for one in signed)
    if sights[False] == len(signed):
        yield "The software showed no reader another's reading before she signed her own."
    if sights[True]:
        yield (
            f"In {sights[True]:,} of the {len(signed):,} sign-offs, the reader had had access to "
            "another's reading, as an adjudicator."
        )
    if sights[None]:
        yield (
            f"For {counted(sights[None], 'sign-off')} the log cannot show whether the reader had "
            "seen another's reading, since the adjudication had been opened under no name."
        )


def _settling(results: list[CaseResult], threshold: float) -> Iterator[str]:
    if any(len(result.readers_sign_offs) > 1 for result in results):
        yield (
            f"Readings that differed in class, or in index by more than {threshold:g}, gave no "
            "final result."
        )
        if alone := sum(result.final_by == FinalBy.ONE_READER for result in results):
            yield f"In {counted(alone, 'case')} a single reading was final."
    if agreed := [result for result in results if result.final_by == FinalBy.AGREEMENT]:
        yield (
            f"In {counted(len(agreed), 'case')} the readings agreed, and that of the reader who "
            "signed first was final."
        )
        firsts = (
            [one.result.outcome.burden for one in result.readers_sign_offs if one.round == 1]
            for result in agreed
        )
        if revised := sum(bool(difference(burdens, threshold)) for burdens in firsts):
            yield f"In {revised:,} of those the first readings had differed."


def _adjudication(settled: list[CaseResult]) -> Iterator[str]:
    if not settled:
        return
    names = [name_key(one.sign_off.author) for one in settled if one.sign_off]
    own = sum(one.reader == ADJUDICATION for one in settled)
    ways = {"by choosing a reading": len(settled) - own, "by a new reading": own}
    how = listed(f"{way} in {counted(count, 'case')}" for way, count in ways.items() if count)
    yield f"The final result was set by {counted(len(set(names)), 'adjudicator')}, {how}."
    if both := sum(
        any(name_key(one.sign_off.author) == name for one in result.readers_sign_offs)
        for name, result in zip(names, settled, strict=True)
    ):
        yield f"In {counted(both, 'case')} the adjudicator was also one of its readers."
    if blind := sum(one.is_blind for one in settled):
        yield f"Adjudication was blind to the model's result in {counted(blind, 'case')}."
    else:
        yield "Adjudication was not blind to the model's result."

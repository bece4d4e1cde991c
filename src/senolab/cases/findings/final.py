"""From a case's readings to its final result. Readings are never averaged: one of them stands."""

from dataclasses import replace
from itertools import combinations

from senolab.cases.findings.case_result import CaseResult, FinalBy, State
from senolab.cases.log.changes import SignOff
from senolab.cases.log.readers import Roster
from senolab.cases.wording import reader_label
from senolab.rcb.formula import FINDINGS


def final_result(
    plain: CaseResult, readings: list[CaseResult], adjudication: CaseResult | None, roster: Roster
) -> CaseResult:
    """`plain` is the case as review shows it with no reader named. `readings` are all begun."""
    worked_on = [*readings, adjudication] if adjudication else readings
    if not any(one.reader for one in worked_on):
        return replace(plain, readings=tuple(readings))
    entries = [entry for one in worked_on for entry in one.history]
    return replace(
        _settled(plain, readings, adjudication, roster),
        readings=tuple(readings),
        history=sorted(entries, key=lambda entry: entry.change.id),
        columns=plain.columns,
    )


def _settled(
    plain: CaseResult, readings: list[CaseResult], adjudication: CaseResult | None, roster: Roster
) -> CaseResult:
    by_sign_off = {one.sign_off.id: one for one in readings if one.sign_off}
    signed = [by_sign_off[number] for number in sorted(by_sign_off)]
    if adjudication and adjudication.sign_off:
        action = adjudication.sign_off.action
        assert isinstance(action, SignOff)
        return replace(
            adjudication if action.chosen is None else by_sign_off[action.chosen],
            sign_off=adjudication.sign_off,
            is_blind=adjudication.is_blind,
            final_by=FinalBy.ADJUDICATION,
        )
    if not signed:
        outdated = [one for one in readings if one.state == State.OUTDATED]
        if any(plain.state != State.INCOMPLETE or one.not_evaluable for one in outdated):
            return replace(plain, state=State.OUTDATED)
        return plain
    if withdrawn := [one for one in readings if one.was_signed and not one.sign_off]:
        names = " and ".join(reader_label(one.reader) for one in withdrawn)
        return _open(plain, State.AWAITING, f"The reading by {names} must be signed again.")
    if adjudication and any(entry.is_superseded for entry in adjudication.history):
        why = "The readings or the results have changed since the adjudication."
        return _open(plain, State.TO_ADJUDICATE, why)
    if why := difference(signed, roster.threshold):
        return _open(plain, State.TO_ADJUDICATE, why)
    if len(signed) > 1:
        is_blind = all(one.is_blind for one in signed)
        return replace(signed[0], is_blind=is_blind, final_by=FinalBy.AGREEMENT)
    count = len(roster.readers)
    remark = f"Only 1 of the folder's {count} readers has signed this case." if count > 1 else ""
    return replace(signed[0], final_by=FinalBy.ONE_READER, remark=remark)


def difference(signed: list[CaseResult], threshold: float) -> str:
    """Why these readings need adjudication, if they do."""
    burdens = [one.outcome.burden for one in signed]
    if len({burden.rcb_class if burden else None for burden in burdens}) > 1:
        return "The readings differ in class."
    indices = [burden.rcb_index for burden in burdens if burden]
    if any(abs(one - other) > threshold for one, other in combinations(indices, 2)):
        return f"The readings differ in index by more than {threshold:g}."
    return ""


def _open(plain: CaseResult, state: State, remark: str) -> CaseResult:
    """It has no numbers, since neither a reader's nor the model's may pass for the result."""
    return CaseResult(
        plain.case,
        state,
        dict.fromkeys(FINDINGS),
        model_outcome=plain.model_outcome,
        caveat=plain.caveat,
        remark=remark,
    )

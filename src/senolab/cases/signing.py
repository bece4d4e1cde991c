"""What a sign-off would store, and why it cannot be made. The dialog and the log both ask here."""

from dataclasses import replace

from msgspec import structs

from senolab.cases.case_result import CaseResult
from senolab.cases.changes import Signed, SignOff
from senolab.cases.outcome import Outcome, Source, confirmed_clear, outcome_of
from senolab.cases.wording import LABELS, in_words, reader_label, value_text
from senolab.errors import InputError
from senolab.rcb.formula import FINDINGS, residual_cancer_burden

_OF_THE_BED = ("bed_length_mm", "bed_width_mm", "in_situ_percent")


def without_overruled(now: CaseResult, asked: SignOff) -> CaseResult:
    """Where she finds no tumour, the size that the model proposed for it is not signed."""
    if not asked.no_tumour or now.proposed.is_in_situ_alone:
        return now
    dropped = [name for name in _OF_THE_BED if now.sources.get(name) == Source.PROPOSED]
    sources = {name: source for name, source in now.sources.items() if name not in dropped}
    return replace(now, findings=now.findings | dict.fromkeys(dropped), sources=sources)


def outcome_to_sign(now: CaseResult, asked: SignOff) -> Outcome:
    if asked.not_evaluable:
        return Outcome(note=f"Not evaluable: {asked.not_evaluable}")
    if now.problems:
        return Outcome()
    if asked.no_tumour:
        return confirmed_clear(now.findings)
    if asked.tumour_present and now.outcome.bed and now.outcome.is_unconfirmed:
        return outcome_of(replace(now.outcome.bed, tumour_detected=True), now.findings)
    return now.outcome


def sign_off(now: CaseResult, asked: SignOff) -> SignOff:
    """The sign-off with its numbers. Raises where the case is not ready for it."""
    if asked.no_tumour + asked.tumour_present + bool(asked.not_evaluable) > 1:
        raise InputError("Choose one: tumour is present, there is none, or it is not evaluable.")
    if asked.not_evaluable.isspace():
        raise InputError("Say why the case is not evaluable.")
    now = without_overruled(now, asked)
    outcome = outcome_to_sign(now, asked)
    if not asked.not_evaluable:
        _check(now, asked, outcome)
    signed = Signed(now.findings, outcome, now.bed_area_mm2, now.sources)
    return SignOff(
        request=asked.request,
        no_tumour=asked.no_tumour,
        tumour_present=asked.tumour_present,
        not_evaluable=asked.not_evaluable.strip(),
        result="not evaluable" if asked.not_evaluable else str(outcome),
        signed=signed,
        blind=now.is_blind,
    )


def adjudication(now: CaseResult, asked: SignOff) -> SignOff:
    """The adjudicator's sign-off: of the reading that she has `chosen`, or else of her own."""
    if not now.readings:
        raise InputError("No reader has signed this case, so there is nothing to adjudicate.")
    if not (reason := asked.reason.strip()):
        raise InputError("Say why this is the final result.")
    if asked.chosen is None:
        return structs.replace(sign_off(now, asked), reason=reason)
    for reading in now.readings:
        if reading.sign_off and reading.sign_off.id == asked.chosen:
            return SignOff(
                request=asked.request,
                not_evaluable=reading.not_evaluable,
                result=f"{reading.rcb_text}, as read by {reader_label(reading.reader)}",
                signed=Signed(
                    reading.findings, reading.outcome, reading.bed_area_mm2, reading.sources
                ),
                blind=now.is_blind,
                chosen=asked.chosen,
                reason=reason,
            )
    raise InputError("That reading is no longer signed. Reload the page.")


def _check(now: CaseResult, asked: SignOff, outcome: Outcome) -> None:
    if now.problems:
        raise InputError(f"An incomplete case cannot be signed off. {' '.join(now.problems)}")
    if outcome.bed is None:
        raise InputError("Enter your cellularity: for the case, or for every slide with a bed.")
    if outcome.is_unconfirmed:
        raise InputError(
            "No invasive tumour is detected. Confirm that there is none, or that it is present."
        )
    findings, percent = now.findings, outcome.bed.cellularity_percent
    if asked.tumour_present and not percent:
        raise InputError("The cellularity is 0%. Enter your own, or mark the tumour on its slide.")
    if asked.tumour_present and findings["in_situ_percent"] == 100:
        raise InputError("The in situ share is 100%, which leaves no invasive tumour. Correct it.")
    if now.disputed:
        names = " and ".join(LABELS[name] for name in now.disputed)
        raise InputError(f"Choose between your {names} and the manifest's new value.")
    try:
        residual_cancer_burden(cellularity_percent=percent, **findings)
    except InputError as error:
        advice = "Complete the findings, or sign the case off as not evaluable."
        raise InputError(f"{in_words(str(error))} {advice}") from error
    nodes = findings["positive_nodes"] or 0
    if findings["largest_metastasis_mm"] and not nodes:
        raise InputError("A metastasis has a size, but no node is positive. Correct one of them.")
    if now.proposed.has_confirmed_deposit and not nodes:
        raise InputError("You confirmed a deposit, but no node is positive. Correct one of them.")
    if now.nodes_examined is not None and nodes > now.nodes_examined:
        raise InputError("More nodes are positive than were examined. Correct one of them.")


def changes_since(earlier: SignOff, now: CaseResult) -> tuple[str, ...]:
    """How the case differs from what was signed."""
    found, findings = [], without_overruled(now, earlier).findings
    for name in FINDINGS if earlier.signed else ():
        assert earlier.signed
        then, value = earlier.signed.findings.get(name), findings[name]
        if then != value:
            texts = value_text(name, then), value_text(name, value)
            found.append(f"{LABELS[name].capitalize()}: signed as {texts[0]}, now {texts[1]}.")
    if earlier.result != str(now.outcome) and earlier.chosen is None:
        found.append(f"Signed as {earlier.result}; now {now.outcome}.")
    return tuple(found)

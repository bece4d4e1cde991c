"""A case as lines of "name: value", to paste into a report."""

from collections.abc import Iterator

from senolab import __version__
from senolab.cases.findings.case_result import CaseResult, FinalBy
from senolab.cases.form import FORM
from senolab.cases.outcome import Source
from senolab.cases.wording import CLASS_MEANINGS, reader_label

_NOT_GIVEN = "not given"


def synoptic_block(result: CaseResult) -> str:
    """A value stays on its line, so that no one's text can pass for another entry."""
    return "".join(
        f"{name}: {' '.join(value.split())}\n" for name, value in _entries(result) if value
    )


def status_text(result: CaseResult) -> str:
    if sign_off := result.sign_off:
        time = sign_off.time[:16].replace("T", " ")
        verb = "adjudicated" if result.final_by == FinalBy.ADJUDICATION else "signed off"
        return f"{verb} by {sign_off.author} on {time} UTC"
    if result.is_unsettled:
        return f"no final result ({result.state})"
    return f"proposed, not signed off ({result.state})"


def _entries(result: CaseResult) -> Iterator[tuple[str, str]]:
    outcome = result.outcome
    yield "Case", result.case
    yield "Status", status_text(result)
    if result.final_by:
        yield "Readings", "; ".join(map(_reading, result.signed_readings))
        yield "Reason for the adjudication", result.adjudication_reason
    yield "Tumour bed, length", _finding(result, "bed_length_mm", " mm")
    yield "Tumour bed, width", _finding(result, "bed_width_mm", " mm")
    yield "Cancer cellularity of the bed", _cellularity(result)
    yield "Share of the cancer that is in situ", _finding(result, "in_situ_percent", "%")
    yield "Positive lymph nodes", _finding(result, "positive_nodes", "")
    if result.nodes_examined is not None:
        yield "Lymph nodes examined", str(result.nodes_examined)
    if result.findings.get("positive_nodes") == 0:
        yield "Largest nodal metastasis", "not applicable"
    else:
        yield "Largest nodal metastasis", _finding(result, "largest_metastasis_mm", " mm")
    yield from ((question.label, result.form.get(name, "")) for name, question in FORM.items())
    proposed = "" if result.sign_off else "proposed "
    if burden := outcome.burden:
        meaning = CLASS_MEANINGS[burden.rcb_class]
        yield "Residual Cancer Burden index", f"{proposed}{burden.rcb_index:.3f}"
        yield "Residual Cancer Burden class", f"{proposed}{burden.rcb_class} ({meaning})"
    else:
        yield "Residual Cancer Burden index", "not determined"
        is_told = outcome.least_burden or result.not_evaluable
        yield "Residual Cancer Burden class", result.rcb_text if is_told else "not determined"
    yield "Comment", result.comment
    yield "Notes", " ".join(result.notes)
    yield "Model", "" if result.is_unaided else result.caveat or ""
    yield "Software", f"senolab {__version__}, for research and not for clinical decisions"


def _reading(reading: CaseResult) -> str:
    blind = ", blind to the model" if reading.is_blind else ""
    return f"{reading.rcb_text} by {reader_label(reading.reader)}{blind}"


def _cellularity(result: CaseResult) -> str:
    outcome = result.outcome
    if (bed := outcome.bed) is None:
        return "not determined"
    if outcome.is_unconfirmed:
        return f"{outcome.cellularity_text}, to be confirmed"
    if bed.low_percent == bed.high_percent:
        return outcome.cellularity_text
    return f"{outcome.cellularity_text} (90% interval {outcome.interval_text})"


def _finding(result: CaseResult, name: str, unit: str) -> str:
    if (value := result.findings.get(name)) is None:
        return _NOT_GIVEN
    text = f"{round(value, 3):g}{unit}"
    if result.sources.get(name) != Source.PROPOSED:
        return text
    size = result.proposed.size
    if name.startswith("bed") and size and size.is_lower_bound:
        text = f"at least {text}"
    return f"{text} ({'from' if result.sign_off else 'proposed from'} the slides)"

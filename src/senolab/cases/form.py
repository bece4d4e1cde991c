"""The findings of the pathology report that enter no RCB. Only a pathologist gives them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from senolab.cases.outcome import Outcome
from senolab.errors import InputError


@dataclass(frozen=True)
class Question:
    """Answers are stored, and exports code them by position, so add new ones at the end."""

    label: str
    answers: tuple[str, ...]


_PRESENCE = ("absent", "present", "indeterminate")
_NO_INVASION = ("ypT0", "ypTis")
FORM = {
    "residual_in_situ": Question("Residual in situ carcinoma", _PRESENCE),
    "ypt": Question(
        "ypT",
        (
            *(*_NO_INVASION, "ypT1mi", "ypT1a", "ypT1b", "ypT1c", "ypT2", "ypT3"),
            *("ypT4a", "ypT4b", "ypT4c", "ypT4d", "ypTX"),
        ),
    ),
    "ypn": Question(
        "ypN",
        (
            *("ypN0", "ypN0(i+)", "ypN1mi", "ypN1a", "ypN1b", "ypN1c", "ypN2a", "ypN2b"),
            *("ypN3a", "ypN3b", "ypN3c", "ypNX"),
        ),
    ),
    "lymphovascular_invasion": Question("Lymphovascular invasion", _PRESENCE),
    "effect_in_breast": Question("Treatment effect in the breast", _PRESENCE),
    "effect_in_nodes": Question("Treatment effect in the nodes", _PRESENCE),
}


def check_answers(answers: Mapping[str, str | None]) -> None:
    if not answers or answers.keys() - FORM.keys():
        raise InputError(f"Answer some of these: {', '.join(FORM)}.")
    for name, answer in answers.items():
        if answer is not None and answer not in (question := FORM[name]).answers:
            raise InputError(f"{question.label} must be one of {', '.join(question.answers)}.")


def form_rows(form: Mapping[str, str]) -> list[tuple[str, str]]:
    """Every question, so that readers' answers line up."""
    return [(question.label, form.get(name, "not given")) for name, question in FORM.items()]


def contradictions(form: Mapping[str, str], outcome: Outcome, nodes: float) -> Iterator[str]:
    """What the form says against itself, or against the numbers that are signed with it."""
    stage, node_stage, in_situ = (form.get(name) for name in ("ypt", "ypn", "residual_in_situ"))
    if stage not in (None, "ypTX") and (stage in _NO_INVASION) != outcome.confirmed_clear:
        has = "no residual invasive tumour" if outcome.confirmed_clear else "invasive tumour"
        yield f"The stage is {stage}, but the bed has {has}."
    if (stage, in_situ) in (("ypT0", "present"), ("ypTis", "absent")):
        yield f"The stage is {stage}, but residual in situ carcinoma is {in_situ}."
    if outcome.is_in_situ_alone and (stage == "ypT0" or in_situ == "absent"):
        yield "The in situ share is 100%, but the form has no residual in situ carcinoma."
    # Isolated tumour cells make a node positive for RCB, but leave it ypN0(i+).
    if node_stage not in (None, "ypNX") and (node_stage == "ypN0") != (nodes == 0):
        yield f"The nodes are {node_stage}, but {nodes:g} are positive."

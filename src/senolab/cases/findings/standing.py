"""Reading a case's log: which changes stand, and what they say of the case as a whole."""

from dataclasses import dataclass, field

from senolab.cases.log.changes import (
    Change,
    Comment,
    EnterFindings,
    Redo,
    SetOverall,
    SignOff,
    Undo,
    in_force,
)
from senolab.cases.old_formats.format_1 import has_manifest_changed
from senolab.cases.outcome import Findings


@dataclass
class Entered:
    """What was typed for the case. `by_change` gives the change that typed each finding."""

    findings: Findings = field(default_factory=dict)
    by_change: dict[str, Change] = field(default_factory=dict)
    overall_percent: float | None = None
    comment: str = ""


def entered_in(standing: list[Change]) -> Entered:
    entered = Entered()
    for change in standing:
        match change.action:
            case EnterFindings(values=values):
                entered.findings |= values
                entered.by_change |= dict.fromkeys(values, change)
            case SetOverall(slide="", percent=percent):
                entered.overall_percent = percent
            case Comment(text=text):
                entered.comment = text
    return entered


def disputed(entered: Entered, manifest: dict[str, float], basis: str) -> dict[str, float]:
    """The manifest's values that have changed since another was typed in their place."""
    found = {}
    for name, change in entered.by_change.items():
        assert isinstance(change.action, EnterFindings)
        listed, then = manifest.get(name), change.action.manifest
        is_new = has_manifest_changed(change, basis) if then is None else then.get(name) != listed
        if is_new and listed is not None and entered.findings[name] not in (listed, None):
            found[name] = listed
    return found


def live_sign_off(changes: list[Change], basis: str) -> Change | None:
    """Anything done after a sign-off ends it for good, even if that is undone again."""
    if changes and isinstance(changes[-1].action, SignOff) and changes[-1].basis == basis:
        return changes[-1]
    return None


def superseded_sign_off(changes: list[Change], basis: str) -> Change | None:
    """The last sign-off, if new results ended it and no person did."""
    last = next((c for c in reversed(changes) if isinstance(c.action, SignOff)), None)
    if last is None or last is live_sign_off(changes, basis):
        return None
    return last if any(change is last for change in in_force(changes)) else None


def next_to_undo(changes: list[Change]) -> Change | None:
    return next((c for c in reversed(in_force(changes)) if not isinstance(c.action, SignOff)), None)


def next_to_redo(changes: list[Change]) -> Change | None:
    """As in an editor, a new change leaves nothing to redo."""
    by_id, undone = {change.id: change for change in changes}, list[Change]()
    for change in changes:
        if isinstance(change.action, Undo):
            undone.append(by_id.get(change.action.change, change))
        elif isinstance(change.action, Redo):
            undone = undone[:-1]
        else:
            undone = []
    return undone[-1] if undone and not isinstance(undone[-1].action, SignOff | Undo) else None

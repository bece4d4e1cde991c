"""Reading a case's log: which changes stand, and what they say of the case as a whole."""

from collections.abc import Collection
from dataclasses import dataclass, field

from senolab.cases.log.changes import (
    Change,
    Comment,
    CountNodes,
    EnterFindings,
    EnterForm,
    Redo,
    SetOverall,
    SignOff,
    Undo,
    in_force,
)
from senolab.cases.old_formats.format_1 import has_manifest_changed
from senolab.cases.outcome import Findings
from senolab.cases.wording import NODES_EXAMINED


@dataclass
class Entered:
    """What was typed for the case. `by_change` gives the change that typed each finding."""

    findings: Findings = field(default_factory=dict)
    by_change: dict[str, Change] = field(default_factory=dict)
    overall_percent: float | None = None
    comment: str = ""
    form: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, CountNodes] = field(default_factory=dict)


def entered_in(standing: list[Change], node_slides: Collection[str] = ()) -> Entered:
    """Once each of the `node_slides` is counted, they give the totals, until she types others."""
    entered, last_count = Entered(), 0
    for change in standing:
        match change.action:
            case EnterFindings(values=values):
                entered.findings |= values
                entered.by_change |= dict.fromkeys(values, change)
            case SetOverall(slide="", percent=percent):
                entered.overall_percent = percent
            case Comment(text=text):
                entered.comment = text
            case EnterForm(answers=answers):
                entered.form = {n: text for n, text in (entered.form | answers).items() if text}
            case CountNodes(slide=slide) if slide in node_slides:
                entered.nodes[slide], last_count = change.action, change.id
    entered.nodes = {key: one for key, one in entered.nodes.items() if one.examined is not None}
    if entered.nodes and len(entered.nodes) == len(node_slides):
        totals = {
            "positive_nodes": sum(one.positive for one in entered.nodes.values()),
            NODES_EXAMINED: sum(one.examined or 0 for one in entered.nodes.values()),
        }
        for name, total in totals.items() if totals[NODES_EXAMINED] else ():
            if entered.findings.get(name) is None or entered.by_change[name].id < last_count:
                entered.findings[name] = total
                entered.by_change.pop(name, None)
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
    """The sign-off, if it is the last change. A later change ends it, even if undone."""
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

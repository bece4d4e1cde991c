"""Adding a later batch of slides to the cases that a results folder already holds."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from senolab.cases.results_folder import Case, Run, SlideEntry
from senolab.cases.stored_map import read_provenance
from senolab.errors import InputError, name_some, notify
from senolab.models.model import Model
from senolab.runs.carry_over import outline_hash
from senolab.runs.finished import inputs_key, is_finished
from senolab.slides.identity import slide_fingerprint

_ROW = attrgetter("path", "bed", "bed_class", "bed_frame", "mpp", "role", "is_bed_proposed")


def with_batch(earlier: Run, batch: list[Case]) -> list[Case]:
    """A slide that is listed again, from wherever, takes its new row, and a finding its value."""
    cases = {case.name: case for case in earlier.cases}
    for case in batch:
        old = cases.get(case.name, Case(case.name, []))
        slides = [_as_archived(entry, old) or entry for entry in case.slides]
        listed = {entry.path for entry in slides} | set(case.other_slides)
        scans = _fingerprints(case) if old.slides else set()
        kept = [e for e in old.slides if e.path not in listed and e.identity.scan not in scans]
        for name in sorted({entry.name for entry in kept} & {entry.name for entry in case.slides}):
            notify(f"Case {case.name}: another scan named {name} was there already. Both count.")
        for name, value in case.findings.items():
            if old.findings.get(name, value) != value:
                notify(
                    f"Case {case.name}: {name} was {old.findings[name]:g}, and is now {value:g}."
                )
        problems = {name: text for name, text in old.problems.items() if name not in case.findings}
        cases[case.name] = replace(
            case,
            slides=kept + slides,
            findings=old.findings | case.findings,
            problems=problems | case.problems,
            columns=old.columns | {n: t or old.columns.get(n, "") for n, t in case.columns.items()},
            other_slides=[path for path in old.other_slides if path not in listed]
            + case.other_slides,
        )
    for entry in earlier.slides:
        if entry.problem and entry.inputs_key:
            entry.problem = ""  # it was the slide that failed and not its row, so try it again
    return list(cases.values())


def _as_archived(entry: SlideEntry, old: Case) -> SlideEntry | None:
    """The earlier row that is listed again unchanged, though its slide has gone."""
    if Path(entry.path).exists():
        return None
    return next((one for one in old.slides if one.inputs_key and _ROW(one) == _ROW(entry)), None)


def warn_of_shared_scans(cases: list[Case]) -> None:
    """It is no error, since one glass may hold the tissue of two patients."""
    owners: dict[str, dict[str, str]] = defaultdict(dict)
    for case in cases:
        for entry in (entry for entry in case.slides if entry.identity.scan):
            owners[entry.identity.scan][case.name] = entry.name
    shared = [f"{min(n.values())} ({name_some(n)})" for n in owners.values() if len(n) > 1]
    if shared:
        notify(
            f"One scan counts in several cases: {name_some(shared)}. If that is a mistake, run "
            "the whole, corrected manifest without --add."
        )


def _fingerprints(case: Case) -> set[str]:
    found = set()
    for entry in case.slides:
        with suppress(InputError, OSError):  # the check will name the cause
            found.add(slide_fingerprint(Path(entry.path)))
    return found


def stands(folder: Path, entry: SlideEntry, model: Model, features: bool) -> bool:
    """Whether this is a slide of an earlier batch, whose result a run would keep as it is."""
    if not entry.inputs_key:
        return False
    try:
        return is_finished(folder / entry.folder, inputs_key(entry, model), features)
    except (InputError, OSError):
        return is_archived(folder, entry, model)


def is_archived(folder: Path, entry: SlideEntry, model: Model) -> bool:
    """An earlier batch keeps its results after its slides have gone, if all else is the same."""
    if not entry.inputs_key or Path(entry.path).exists():
        return False
    if entry.identity.outline and outline_hash(entry) not in ("", entry.identity.outline):
        return False
    try:
        stored = read_provenance(folder / entry.folder, entry.inputs_key)
    except InputError:
        return False
    return stored.model.fingerprint == model.fingerprint

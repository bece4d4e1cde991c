"""Joining a run's cases with those that its results folder already holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from senolab.cases.manifest.unstated import block_of, is_located
from senolab.cases.results.folder import Case, Run, SlideEntry
from senolab.cases.results.stored_map import read_provenance
from senolab.cases.wording import NODES_EXAMINED
from senolab.errors import InputError, name_some, notify
from senolab.maps.slide_map import Role
from senolab.models.model import Model
from senolab.runs.carry_over import outline_hash
from senolab.runs.finished import inputs_key, is_finished
from senolab.slides.readers.identity import slide_fingerprint

_ROW = attrgetter("path", "bed", "bed_class", "bed_frame", "mpp", "role", "is_bed_proposed")


def with_batch(
    earlier: Run, batch: list[Case], unlisted: Sequence[Case], add: bool, drop_missing: bool
) -> list[Case]:
    """Whatever the batch does not mention stays. `unlisted` cases have findings but no slides.

    A listed case has the slides listed, or with `add` those besides its earlier ones.
    """
    for entry in earlier.slides:
        if entry.problem and entry.inputs_key:
            entry.problem = ""  # it was the slide that failed and not its row, so try it again
    cases = {case.name: case for case in earlier.cases}
    for case in unlisted:
        if old := cases.get(case.name):
            cases[case.name] = _with_findings(old, case)
    for case in batch:
        old = cases.get(case.name, Case(case.name, []))
        with_slides = _with_more_slides(old, case) if add else _with_other_slides(old, case)
        cases[case.name] = _with_findings(with_slides, case)

    listed = [case.name for case in batch]
    _refuse_other_capitals(listed if drop_missing else cases, {case.name for case in earlier.cases})
    if (missing := cases.keys() - listed) and not drop_missing:
        return list(cases.values())
    if missing:
        notify(f"The cases {name_some(sorted(missing))} leave {earlier.folder}.")
    return [cases[name] for name in listed]


def _refuse_other_capitals(names: Iterable[str], earlier: Collection[str]) -> None:
    """One patient would become two, each with a part of the bed. Those stored already stay."""
    first: dict[str, str] = {}
    for name in names:
        twin = first.setdefault(name.casefold(), name)
        if twin != name and not (twin in earlier and name in earlier):
            raise InputError(
                f"The cases {twin!r} and {name!r} differ only in capitals. Write {twin!r} for both "
                "if they are one patient, and otherwise give the new one another id."
            )


def _with_findings(old: Case, new: Case) -> Case:
    """A blank cell changes nothing."""
    for name, value in new.findings.items():
        if old.findings.get(name, value) != value:
            notify(f"Case {new.name}: {name} was {old.findings[name]:g}, and is now {value:g}.")
    given = {*new.findings, NODES_EXAMINED if new.nodes_examined is not None else ""}
    problems = {name: text for name, text in old.problems.items() if name not in given}
    cells = {header: cell or old.columns.get(header, "") for header, cell in new.columns.items()}
    return replace(
        old,
        findings=old.findings | new.findings,
        problems=problems | new.problems,
        columns=old.columns | cells,
        nodes_examined=old.nodes_examined if new.nodes_examined is None else new.nodes_examined,
    )


def _with_other_slides(old: Case, new: Case) -> Case:
    names = {entry.name for entry in new.slides} | {Path(path).name for path in new.other_slides}
    if gone := [entry.name for entry in old.slides if entry.name not in names]:
        notify(
            f"Case {new.name} no longer has {name_some(gone)}. To keep a case's earlier slides "
            "beside those of a later batch, list them all, or run each batch with --add."
        )
    others, blocks = new.other_slides, new.other_blocks
    return replace(old, slides=new.slides, other_slides=others, other_blocks=blocks, problems={})


def _with_more_slides(old: Case, new: Case) -> Case:
    """A slide that is listed again, from wherever, takes its new row."""
    slides = [_as_archived(entry, old) or entry for entry in new.slides]
    listed = {entry.path for entry in slides} | set(new.other_slides)
    scans = _fingerprints(new) if old.slides else set()
    kept = [e for e in old.slides if e.path not in listed and e.identity.scan not in scans]
    beds = {entry.path for entry in old.slides if entry.role == Role.BED}
    for entry in (one for one in slides if one.role == Role.BED and one.path not in beds):
        earlier = (one for one in kept if one.role == Role.BED)
        if twins := [one.name for one in earlier if _may_be_one_block(one, entry, new.name)]:
            entry.role, entry.is_bed_proposed = Role.UNASSIGNED, False
            notify(
                f"Case {new.name}: {entry.name} may show the same block as the earlier "
                f"{twins[0]}, so it is unassigned. Give it a role in review, or list both with a "
                "column 'block'."
            )
    others = [path for path in old.other_slides if path not in listed] + new.other_slides
    blocks = old.other_blocks | new.other_blocks
    return replace(old, slides=kept + slides, other_slides=others, other_blocks=blocks)


def _may_be_one_block(one: SlideEntry, other: SlideEntry, case: str) -> bool:
    """A rescan may have any name, so two slides are known to differ only by block or place."""
    blocks = block_of(one, case), block_of(other, case)
    if all(blocks):
        return blocks[0] == blocks[1]
    return not (is_located(one) and is_located(other))


def _as_archived(entry: SlideEntry, old: Case) -> SlideEntry | None:
    """The earlier row, if it is listed again unchanged and its slide's file is gone."""
    if Path(entry.path).exists():
        return None
    found = next((one for one in old.slides if one.inputs_key and _ROW(one) == _ROW(entry)), None)
    return found and replace(found, block=entry.block, site=entry.site)


def warn_of_shared_scans(cases: list[Case]) -> None:
    """Warn of a scan in several cases. It is allowed, since a slide may hold two patients."""
    owners: dict[str, dict[str, str]] = defaultdict(dict)
    for case in cases:
        for entry in (entry for entry in case.slides if entry.identity.scan):
            owners[entry.identity.scan][case.name] = entry.name
    shared = [f"{min(n.values())} ({name_some(n)})" for n in owners.values() if len(n) > 1]
    if shared:
        notify(
            f"One scan counts in several cases: {name_some(shared)}. If that is a mistake, run "
            "the whole, corrected manifest with --drop-missing."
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
    """Whether the slide's file is gone, but its result is there for the same outline and model."""
    if not entry.inputs_key or Path(entry.path).exists():
        return False
    if entry.identity.outline and outline_hash(entry) not in ("", entry.identity.outline):
        return False
    try:
        stored = read_provenance(folder / entry.folder, entry.inputs_key)
    except InputError:
        return False
    return stored.model.fingerprint == model.fingerprint

"""Matching a run's slides to those of the earlier run, so that each keeps its review.

A scan is known by its bytes. Where a case has several beds on one scan, their order in the manifest
says nothing, so each row keeps the number that it was first given.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from senolab.cases.old_formats import format_1
from senolab.cases.results.folder import Case, Identity, Run, SlideEntry, read_run, safe_name
from senolab.cases.results.stored_map import read_provenance
from senolab.errors import InputError
from senolab.slides.outlines.bed import MAX_OUTLINE_MB
from senolab.slides.readers.identity import slide_fingerprint
from senolab.store.files import check_readable

Pair = tuple[SlideEntry, SlideEntry]
"""A row of this run, and the same row in an earlier one."""

_TRAITS: tuple[Callable[[SlideEntry], Hashable], ...] = (
    lambda entry: entry.inputs_key,
    lambda entry: entry.identity.outline and (entry.identity.outline, *entry.bed_class),
    lambda entry: (entry.path, entry.bed, *entry.bed_class),
    lambda entry: (Path(entry.bed or "").name, *entry.bed_class),
)
"""What tells one scan's rows apart, the surest first."""


def carry_over(run: Run) -> None:
    """Give each entry the identity and the folder that it had. It needs its `inputs_key`."""
    try:
        earlier = read_run(run.folder)
    except InputError:
        earlier = Run(run.folder, [])
    present = {case.name: list(_identified(earlier, case)) for case in earlier.cases}
    departed = {case.name: case.slides for case in earlier.departed}
    for case in run.cases:
        pairs, left = _follow(case, present.pop(case.name, []), departed.pop(case.name, []))
        pairs += [(entry, entry) for entry in case.slides if _is_gone(entry)]
        _keep_folders(case, pairs)
        departed[case.name] = left
    for name, entries in present.items():
        departed[name] = entries + departed.get(name, [])
    run.departed = [Case(name, entries) for name, entries in departed.items() if entries]


def _is_gone(entry: SlideEntry) -> bool:
    """A row of an earlier batch, whose slide has since been archived."""
    return bool(entry.identity.scan) and not Path(entry.path).exists()


def _identified(run: Run, case: Case) -> Iterator[SlideEntry]:
    scans: list[str] = []
    for entry in case.slides:
        if entry.identity.scan:
            yield entry
        elif not entry.problem:
            with suppress(InputError):
                stored = read_provenance(run.folder / entry.folder, entry.inputs_key)
                scan = stored.slide.fingerprint
                identity = format_1.identity(scan, scans, stored.field_px)
                scans.append(scan)
                yield replace(entry, identity=replace(identity, outline=outline_hash(entry)))


def outline_hash(entry: SlideEntry) -> str:
    with suppress(InputError, OSError):
        if entry.bed:
            content = check_readable(entry.bed, MAX_OUTLINE_MB).read_bytes()
            return hashlib.sha256(content).hexdigest()[:32]
    return ""


def _follow(
    case: Case, present: list[SlideEntry], departed: list[SlideEntry]
) -> tuple[list[Pair], list[SlideEntry]]:
    """Set the identities. Return the rows that were known, and the known rows that are absent."""
    rows_of: dict[str, list[SlideEntry]] = defaultdict(list)
    pairs: list[Pair] = []
    as_scored = {(old.folder, old.inputs_key): old for old in present if old.inputs_key}
    for entry in case.slides:
        # An earlier batch's row stays as it is, and its slide may no longer be there to read.
        if old := as_scored.get((entry.folder, entry.inputs_key)):
            entry.identity = old.identity
            pairs.append((entry, old))
            continue
        with suppress(InputError, OSError):  # the check will name the cause
            if not entry.problem:
                scan = slide_fingerprint(Path(entry.path))
                entry.identity = Identity(scan, outline=outline_hash(entry))
                rows_of[scan].append(entry)

    for scan, rows in rows_of.items():
        last, gone = ([e for e in old if e.identity.scan == scan] for old in (present, departed))
        found = _pair_up(rows, last, gone, [old for _, old in pairs])
        for row, old in found:
            row.identity = replace(old.identity, outline=row.identity.outline)
        unused = count(1 + max((old.identity.number for old in last + gone), default=-1))
        for row in _without(rows, [row for row, _ in found]):
            row.identity = replace(row.identity, number=next(unused))
        pairs += found
    gone_folders = {entry.folder for entry in case.slides if _is_gone(entry)}
    absent = [entry for entry in present if entry.folder not in gone_folders]
    return pairs, _without(absent + departed, [old for _, old in pairs])


def _pair_up(
    rows: list[SlideEntry], last: list[SlideEntry], gone: list[SlideEntry], taken: list[SlideEntry]
) -> list[Pair]:
    """Match one scan's rows with those of the `last` run, or with those `gone` before it."""
    pairs: list[Pair] = []

    def match(known: list[SlideEntry], trait: Callable[[SlideEntry], Hashable]) -> None:
        open_rows = _without(rows, [row for row, _ in pairs])
        open_known = _without(known, taken + [old for _, old in pairs])
        for value in filter(None, dict.fromkeys(map(trait, open_rows))):
            now, then = ([e for e in side if trait(e) == value] for side in (open_rows, open_known))
            if len(now) == len(then) == 1:
                pairs.append((now[0], then[0]))

    for trait in _TRAITS:
        match(last + gone, trait)
    match(last or gone, lambda _: True)  # one row left on each side: its outline was replaced
    return pairs


def _without(entries: list[SlideEntry], others: list[SlideEntry]) -> list[SlideEntry]:
    left_out = set(map(id, others))
    return [entry for entry in entries if id(entry) not in left_out]


def _keep_folders(case: Case, pairs: list[Pair]) -> None:
    """Rows whose slides share a name have numbered folders. A renamed slide gets a new one."""
    taken: dict[str, SlideEntry] = {}
    for row, old in pairs:
        if row.name == old.name and old.folder not in taken:
            row.folder, taken[old.folder] = old.folder, row
    for row in _without(case.slides, list(taken.values())):
        numbers = count(2)
        while row.folder in taken:
            row.folder = f"slides/{safe_name(case.name, Path(row.path).stem, str(next(numbers)))}"
        taken[row.folder] = row

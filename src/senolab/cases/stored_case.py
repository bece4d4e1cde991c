"""A case's slides as they were scored, before anyone's review."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from senolab.cases.old_formats import format_1
from senolab.cases.results.folder import Case, Identity, Run, SlideEntry
from senolab.cases.results.stored_map import read_slide_map
from senolab.errors import InputError
from senolab.maps.slide_map import SlideMap


@dataclass
class StoredCase:
    """`maps` and `identities` are by a slide's number in the case. The rest have `failures`."""

    maps: dict[int, SlideMap] = field(default_factory=dict)
    identities: dict[int, Identity] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def read_stored_case(run: Run, case: Case) -> StoredCase:
    stored = StoredCase()
    for number, entry in enumerate(case.slides):
        try:
            if entry.problem:
                raise InputError(entry.problem)
            original = read_slide_map(run.folder / entry.folder, entry.inputs_key)
        except InputError as error:
            cause = _without_folders(str(error), run, entry)
            stored.failures.append(cause if entry.name in cause else f"{entry.name}: {cause}")
            continue
        scans = [earlier.slide.fingerprint for earlier in stored.maps.values()]
        by_order = format_1.identity(original.slide.fingerprint, scans, original.field_px)
        stored.identities[number] = entry.identity if entry.identity.scan else by_order
        stored.maps[number] = original
    return stored


def _without_folders(cause: str, run: Run, entry: SlideEntry) -> str:
    """Remove folders from a message, since it is exported and they may name a person."""
    results = run.folder / entry.folder
    for path in (Path(entry.path).parent, Path(entry.bed or "").parent, results.absolute().parent):
        if path.parent != path:
            cause = cause.replace(f"{path}{os.sep}", "")
    return cause

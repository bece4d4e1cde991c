"""Telling whether a slide's folder already holds what a run would write into it."""

import hashlib
import json
from pathlib import Path

from senolab.cases.results.folder import (
    CLASS_GEOJSON,
    CLASS_MAP,
    HEAT_MAP,
    REPORT,
    TILE_GEOJSON,
    TILE_TABLE,
    SlideEntry,
)
from senolab.cases.results.formats import FORMAT
from senolab.cases.results.stored_map import (
    BED,
    FIELDS,
    FURTHER_COLUMNS,
    JUDGED_FOCI,
    PROPOSED_BED,
    RESULT,
    read_provenance,
    read_slide_map,
)
from senolab.errors import InputError
from senolab.maps.slide_map import Role, SlideMap
from senolab.models.model import Model
from senolab.slides.outlines.bed import MAX_OUTLINE_MB
from senolab.slides.readers.identity import slide_fingerprint, slide_stamps
from senolab.store.files import check_readable

FEATURES = "features.h5"
SLIDE_FILES = (
    *(RESULT, FIELDS, FURTHER_COLUMNS, JUDGED_FOCI, FEATURES, BED, PROPOSED_BED),
    *(TILE_TABLE, TILE_GEOJSON, HEAT_MAP, REPORT, CLASS_MAP, CLASS_GEOJSON),
)
WORK = ".work"
_SCORING = "0.1.0"
"""Not senolab's version: scoring again after an upgrade could outdate a sign-off."""


def inputs_key(entry: SlideEntry, model: Model) -> str:
    """Changes with anything that outdates a slide's map, but not with where its files lie."""
    path = Path(entry.path)
    outline = check_readable(entry.bed, MAX_OUTLINE_MB).read_bytes() if entry.bed else b""
    facts = [slide_fingerprint(path), slide_stamps(path), entry.bed_class, entry.mpp]
    facts += [model.fingerprint, model.runtime.device, _SCORING]
    if entry.bed_frame:  # left out where it is absent, so that stored keys stay true
        facts.append(entry.bed_frame)
    if entry.role != Role.BED or entry.is_bed_proposed:
        facts += [entry.role, entry.is_bed_proposed]
    return hashlib.sha256(json.dumps(facts).encode() + outline).hexdigest()[:32]


def stored_map(folder: Path, key: str, features: bool) -> SlideMap | None:
    """The map that was made from these inputs, if it is whole."""
    try:
        return (
            read_slide_map(folder, key) if not features or (folder / FEATURES).is_file() else None
        )
    except InputError:
        return None


def is_finished(folder: Path, key: str, features: bool) -> bool:
    """An older format's map is kept, but its tables and reports are written again."""
    if not all((folder / name).is_file() for name in (TILE_TABLE, TILE_GEOJSON, HEAT_MAP, REPORT)):
        return False
    return bool(stored_map(folder, key, features)) and read_provenance(folder, key).format == FORMAT

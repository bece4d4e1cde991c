"""The rows that `cad features` could not describe, and whose features are therefore blank."""

from collections.abc import Collection

import numpy as np

from senolab.cad.candidates import Candidates
from senolab.errors import name_some, notify
from senolab.tables.headers import header_key

IMAGE_STATUS = "image_status"
"""The column in which `cad features` says why a row has none."""
OK = "ok"


def undescribed_rows(candidates: Candidates) -> np.ndarray:
    """Whether each row's status gives a reason."""
    failed = np.zeros(len(candidates), bool)
    for header, cells in candidates.as_read:
        if header_key(header) == header_key(IMAGE_STATUS):
            statuses = [str(cell).strip().casefold() for cell in cells.tolist()]
            failed |= np.array([status not in (OK, "") for status in statuses], bool)
    return failed


def undescribed_patients(candidates: Candidates) -> list[str]:
    return np.unique(candidates.patient[undescribed_rows(candidates)]).tolist()


def note_undescribed(patients: Collection[str], source: str) -> None:
    if patients:
        notify(
            f"{source}: {len(patients):,} patient(s) have marks without features, which "
            f"may hide a cancer: {name_some(sorted(patients))}. "
            f"`score` ranks such marks first. {IMAGE_STATUS} has the reasons."
        )

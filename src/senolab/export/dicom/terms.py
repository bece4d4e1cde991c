"""The codes and identifiers that the Segmentation and the report share."""

import uuid

from pydicom.sr.coding import Code

from senolab import __version__
from senolab.export.cases_table import case_row
from senolab.export.slide_findings import SlideFindings

MAKER, UTF_8 = "senolab", "ISO_IR 192"


def own_code(value: str, meaning: str) -> Code:
    """A code for a concept that DICOM lacks. A scheme that starts with 99 is private."""
    return Code(value, "99SENOLAB", meaning)


def uid_of(*parts: object) -> str:
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, ascii((MAKER, *parts))).int}"


def result_uid(found: SlideFindings, source_uid: str) -> str:
    """A UID that changes only with the result, so that an archive keeps one copy of each."""
    result = found.result
    changes = [(change.id, change.time, change.detail) for change in result.changes]
    digest = found.slide.original.digest
    return uid_of(__version__, source_uid, found.entry.folder, digest, case_row(result), changes)

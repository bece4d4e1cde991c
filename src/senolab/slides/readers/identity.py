"""Telling slide files apart without reading their gigabytes, or opening them as slides."""

import hashlib
import os
import struct
import warnings
from pathlib import Path

from senolab.store.files import check_readable

_SAMPLES, _SAMPLE_BYTES = 32, 16_384
_SERIES_UID = 0x0020000E
_WHOLE_SLIDE_IMAGE = "1.2.840.10008.5.1.4.1.1.77.1.6"


def slide_fingerprint(path: Path) -> str:
    """A hash of the size and of evenly spaced parts. A copy of the slide has the same one."""
    size = check_readable(path).stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for sample in range(_SAMPLES + 1):
            file.seek(max(0, size - _SAMPLE_BYTES) * sample // _SAMPLES)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def slide_stamps(path: Path) -> list[tuple[int, int]]:
    """The size and time of change of each file that makes up the slide."""
    suffix = path.suffix.lower()
    others: list[Path] = []
    if suffix == ".mrxs":
        others = [p for p in path.with_suffix("").glob("*") if p.suffix.lower() in (".dat", ".ini")]
    elif suffix == ".dcm":
        others = _dicom_series(path)
    elif suffix in (".vms", ".vmu"):
        others = _hamamatsu_files(path)
    return [(s.st_size, s.st_mtime_ns) for s in map(Path.stat, [path, *sorted(others)])]


def _hamamatsu_files(path: Path) -> list[Path]:
    """The file itself, and those that it names."""
    with path.open("rb") as file:
        content = file.read(1_000_000)
    alike = [other for other in path.parent.iterdir() if other.name.startswith(path.stem)]
    return [other for other in alike if other == path or os.fsencode(other.name) in content]


def _dicom_series(path: Path) -> list[Path]:
    """OpenSlide makes a slide of those files in the folder that share its series."""
    series = series_uid(path)
    return [other for other in path.parent.glob(f"*{path.suffix}") if series_uid(other) == series]


def series_uid(path: Path) -> str | None:
    """None for a file that is not DICOM, or has not been copied that far."""
    return _dicom_ids(path)[1]


def slide_series(path: Path) -> str | None:
    """As `series_uid`, but blank for DICOM that is no slide, such as a report."""
    kind, series = _dicom_ids(path)
    return series if kind in (_WHOLE_SLIDE_IMAGE, None) else ""


def _dicom_ids(path: Path) -> tuple[str | None, str | None]:
    from pydicom.errors import BytesLengthException, InvalidDicomError
    from pydicom.filereader import read_partial

    if not path.is_file():  # opening a pipe would wait for ever
        return None, None
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            header = read_partial(file, stop_when=lambda tag, *_: tag > _SERIES_UID)
            return header.get("SOPClassUID"), header.get("SeriesInstanceUID")
    except (InvalidDicomError, BytesLengthException, OSError, EOFError, ValueError, struct.error):
        return None, None

"""Telling slide files apart without reading their gigabytes, or opening them as slides."""

import hashlib
from pathlib import Path

from senolab.store.files import check_readable

_SAMPLES, _SAMPLE_BYTES = 32, 16_384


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
        others = list(path.with_suffix("").glob("*"))
    elif suffix == ".dcm":
        others = list(path.parent.glob(f"*{path.suffix}"))
    elif suffix in (".vms", ".vmu"):
        others = [other for other in path.parent.iterdir() if other.name.startswith(path.stem)]
    return [(s.st_size, s.st_mtime_ns) for s in map(Path.stat, [path, *sorted(others)])]

"""The resolution of patches: what their files record, and what the user says."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from senolab.errors import InputError, name_some, notify
from senolab.images.pictures import plausible_mpp

USUAL_MPP = 0.5
"""That of a 20× scan, and of BreastPathQ's patches, whose files record none."""
MPP_TOLERANCE = 0.1
_CHALLENGE_FILE = re.compile(r"\d{5,6}_\d+\.tif")


def unrecorded_mpp(image: Path, is_usual: bool) -> float | None:
    """Of a file that records none. BreastPathQ's patches are known by their names."""
    return USUAL_MPP if is_usual or _CHALLENGE_FILE.fullmatch(image.name) else None


def no_resolution(image: Path) -> InputError:
    return InputError(
        f"{image} records no resolution. Give its µm/px with --mpp; a 20× scan is near 0.5."
    )


def recorded_mpps(images: Iterable[Path]) -> dict[Path, float | None]:
    """Each file's µm/px, or None. A file that cannot be opened is left out, and reported later."""
    recorded = {}
    for image in images:
        with suppress(InputError):
            recorded[image] = plausible_mpp(image)
    return recorded


def note_overridden(recorded: Mapping[Path, float | None], mpp: float) -> None:
    others = [
        f"{image.name} ({own:.2g} µm/px)"
        for image, own in recorded.items()
        if own and not math.isclose(own, mpp, rel_tol=MPP_TOLERANCE)
    ]
    if others:
        notify(
            f"The images are taken to be {mpp:g} µm/px, as given, but {len(others):,} record "
            f"another resolution: {name_some(others, 3)}."
        )

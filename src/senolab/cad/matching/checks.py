"""Checks that detections and lesions use the same coordinates, with the likely cause if not."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from senolab.cad.matching.regions import Regions, find_hits
from senolab.errors import InputError, notify

HIGHEST_RELATIVE_POSITION = 1.5
"""A box may stick out of its image, so fractions of the image's size can pass 1."""

_OVERRIDE = "If the positions are right as they are, give --as-given."


def check_shapes(marks: Regions, lesions: Regions, least_iou: float | None) -> None:
    """Refuse what the rule cannot be applied to."""
    if marks.axes != lesions.axes:
        deep, flat = (marks, lesions) if "z" in marks.axes else (lesions, marks)
        raise InputError(f"{deep.source} has z, and {flat.source} has not. Give it in both.")
    if marks.unit and lesions.unit and marks.unit != lesions.unit:
        raise InputError(
            f"{marks.source} is in {marks.unit}, and {lesions.source} in {lesions.unit}. Convert "
            "them to one unit."
        )
    if (sizeless := (lesions.half == 0).any(axis=1)).any():
        centre = ", ".join(f"{value:g}" for value in lesions.centre[sizeless.argmax()])
        raise InputError(
            f"{lesions.source}: the finding at {centre} has no size. Give each a box (x0, y0, x1, "
            "y1), a radius or a diameter."
        )
    if least_iou is not None and len(marks) and not marks.half.any():
        raise InputError(f"{marks.source} has points, which have no IoU. Use --rule centre.")


def check_fractions(marks: Regions, lesions: Regions) -> None:
    if not (len(marks) and len(lesions)):
        return
    small = [_in_fractions(regions) for regions in (marks, lesions)]
    if all(rows.all() for rows in small):
        return
    for regions, rows in zip((marks, lesions), small, strict=True):
        # One point may well lie in the corner, but no box is smaller than a pixel.
        if rows.all() or (rows & (regions.half > 0).all(axis=1)).any():
            raise InputError(
                f"{regions.source} has {rows.sum():,} position(s) that look like fractions of the "
                "image's size, beside others in pixels. Multiply them by the image's width and "
                f"height. {_OVERRIDE}"
            )


def check_frame(marks: Regions, lesions: Regions) -> None:
    """Refuse positions that would find far more lesions if they were read in another way."""
    found = _found(marks, lesions)
    readings = {cause: _found(other, lesions) for cause, other in _other_readings(marks, lesions)}
    for cause, instead in sorted(readings.items(), key=lambda reading: -reading[1].sum()):
        gained, lost = int((instead & ~found).sum()), int((found & ~instead).sum())
        said = (
            f"{cause}: read so, the marks' centres lie in {instead.sum():,} of the "
            f"{len(lesions):,} lesions, and as given in {found.sum():,}."
        )
        # Three standard errors of a sign test, or all against nothing in a small table.
        beyond_chance = gained - lost > 3 * math.sqrt(gained + lost)
        if beyond_chance or (not found.any() and gained >= max(2, len(lesions) / 2)):
            raise InputError(f"{said} Correct the file. {_OVERRIDE}")
        if gained > 2 * lost + 1 or (gained and not found.any()):
            notify(f"{said} Check the files.")
    if len(marks) and len(lesions) and found.mean() < 0.1:
        notify(
            f"The marks' centres lie in only {found.sum():,} of {len(lesions):,} lesions. Marks "
            f"reach {_reach(marks)}, and lesions {_reach(lesions)}. Check that the detector's "
            "images were not resized, cropped or mirrored, and that y starts at the top in both."
        )


def _other_readings(marks: Regions, lesions: Regions) -> Iterator[tuple[str, Regions]]:
    files = f"{marks.source} or {lesions.source}"
    swaps = {"y": [1, 0]} if marks.axes == "xy" else {"y": [1, 0, 2], "z": [2, 1, 0]}
    for axis, order in swaps.items():
        swapped = replace(marks, centre=marks.centre[:, order], half=marks.half[:, order])
        yield f"x and {axis} seem to be swapped in {files}", swapped
    if marks.axes == "xy":
        # No table gives the images' height, but many marks reach about as far from either edge.
        x, y = marks.centre.T
        flipped = replace(marks, centre=np.column_stack([x, y.min() + y.max() - y]))
        yield f"y seems to count from the bottom in {files}", flipped
    if not marks.round and marks.half.any():
        low, size = marks.centre - marks.half, 2 * marks.half
        yield f"{marks.source} seems to give centres as corners", replace(marks, centre=low)
        if (size >= low).all():
            cause = f"{marks.source} seems to give the far corner in place of width and height"
            yield cause, replace(marks, centre=(low + size) / 2)


def _found(marks: Regions, lesions: Regions) -> np.ndarray:
    return np.isin(np.arange(len(lesions)), find_hits(marks, lesions, None)[1])


def _in_fractions(regions: Regions) -> np.ndarray:
    return (np.abs(regions.centre) + regions.half <= HIGHEST_RELATIVE_POSITION)[:, :2].all(axis=1)


def _reach(regions: Regions) -> str:
    farthest = zip(regions.axes, regions.centre.max(axis=0), strict=True)
    return " and ".join(f"{axis} {value:g}" for axis, value in farthest)

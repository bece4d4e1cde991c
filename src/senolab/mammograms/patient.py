"""Describes the marks of one patient, whose images are read together to compare her breasts."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from senolab.cad.image_status import OK
from senolab.errors import InputError
from senolab.mammograms.breast import Breast
from senolab.mammograms.features import mark_features
from senolab.mammograms.reading import read_mammogram


@dataclass(frozen=True, eq=False)
class Exposure:
    """One image, with the table's `rows` of its marks and their positions `xy_px`.

    `problem` says why it cannot be used, where that is known before its pixels are read.
    """

    rows: np.ndarray
    xy_px: np.ndarray
    path: Path | None = None
    pixel_mm: tuple[float, float] | None = None
    side: str = ""
    view: str = ""
    problem: str = ""


@cache
def feature_names() -> tuple[str, ...]:
    pixels = np.zeros((80, 80), np.float32)
    pixels[10:70, :40] = np.linspace(1, 0.5, 40)
    return tuple(mark_features(Breast.of(pixels, (0.4, 0.4), ""), None, np.ones((1, 2))))


def describe_patient(exposures: list[Exposure]) -> np.ndarray:
    """A record for each mark, in order: its `features`, `nipple`, `paired` and `status`."""
    breasts, problems = {}, {}
    for exposure in exposures:
        try:
            breasts[exposure] = _read(exposure)
        except InputError as error:
            problems[exposure] = str(error)
    features, nipples, paired, statuses = [], [], [], []
    for exposure in exposures:
        values = np.full((len(exposure.rows), len(feature_names())), np.nan, np.float32)
        nipple, other = np.full((1, 2), np.nan), None
        if breast := breasts.get(exposure):
            other, nipple = _other_breast(exposure, breasts), breast.to_pixels(breast.nipple[None])
            (x, y), (width, height) = exposure.xy_px.T, breast.size_px
            within = (x >= -1) & (x <= width) & (y >= -1) & (y <= height)
            if within.any():
                found = mark_features(breast, other, breast.to_grid(exposure.xy_px[within]))
                values[within] = np.column_stack(list(found.values()))
            statuses += [OK if inside else _outside(exposure, breast) for inside in within]
        else:
            statuses += [problems[exposure]] * len(values)
        features.append(values)
        nipples.append(np.repeat(nipple, len(values), axis=0))
        paired += [other is not None] * len(values)
    status = np.array(statuses)
    fields = [("features", "f4", len(feature_names())), ("nipple", "f4", 2), ("paired", "?")]
    records = np.empty(len(status), [*fields, ("status", status.dtype)])
    records["features"], records["nipple"] = np.vstack(features), np.vstack(nipples)
    records["paired"], records["status"] = paired, status
    return records


def _read(exposure: Exposure) -> Breast:
    if exposure.path is None or exposure.pixel_mm is None:
        raise InputError(exposure.problem)
    return Breast.of(read_mammogram(exposure.path).pixels, exposure.pixel_mm, exposure.path)


def _other_breast(exposure: Exposure, breasts: dict[Exposure, Breast]) -> Breast | None:
    """Her one image in the same view of the other side, or else the one facing the other way."""
    found = []
    for other, breast in breasts.items():
        opposite = breast.mirrored != breasts[exposure].mirrored
        if exposure.side and other.side:
            opposite = exposure.side != other.side
        if opposite and other.view == exposure.view:
            found.append(breast)
    return found[0] if len(found) == 1 else None


def _outside(exposure: Exposure, breast: Breast) -> str:
    width, height = breast.size_px
    return (
        f"The mark lies outside {exposure.path}, which has {width} × {height} pixels. Give x from "
        "the left and y from the top, in that file's pixels."
    )

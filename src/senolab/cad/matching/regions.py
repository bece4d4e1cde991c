"""Points, boxes, circles and spheres in images, and the rules by which a mark hits a lesion."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from senolab.cad.candidates import Columns
from senolab.errors import InputError


@dataclass(frozen=True, eq=False)
class Regions:
    """Detections or lesions. `centre` and `half` have a column for x, y and perhaps z.

    `half` is half the extent, so 0 for a point and the radius where regions are `round`.
    `columns` holds `image` and any of `patient`, `lesion`, `score` and `crowd`; `passed` holds
    the file's other columns. `unit` is what the headers say that positions are in, or blank.
    """

    source: str
    centre: np.ndarray
    half: np.ndarray
    round: bool
    columns: dict[str, np.ndarray]
    passed: Columns = field(default_factory=list)
    unit: str = ""

    def __len__(self) -> int:
        return len(self.centre)

    @property
    def axes(self) -> str:
        return "xyz"[: self.centre.shape[1]]

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            centre=self.centre[rows],
            half=self.half[rows],
            columns={name: column[rows] for name, column in self.columns.items()},
            passed=[(header, cells[rows]) for header, cells in self.passed],
        )

    def geometry(self) -> Columns:
        """The centre and any size, under headers that read back as the same regions."""
        columns = list(zip(self.axes, self.centre.T, strict=True))
        if self.round:
            return [*columns, ("radius", self.half[:, 0])]
        if self.half.any():
            sizes = ("box_width", "box_height", "box_depth")
            columns += zip(sizes, 2 * self.half.T, strict=False)
        return columns


def parse_rule(rule: str) -> float | None:
    """The least IoU that the rule asks for, or None for the rule of the centre."""
    name, _, number = rule.strip().lower().partition(":")
    if name in ("centre", "center") and not number:
        return None
    try:
        if name == "iou" and 0 < float(number) <= 1:
            return float(number)
    except ValueError:
        pass
    raise InputError(
        f"There is no rule {rule!r}. Give centre, or iou: and a fraction above 0, as in iou:0.2."
    )


def find_hits(
    marks: Regions, lesions: Regions, least_iou: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """The mark and the lesion of every hit, in the order of the marks; a mark's closest first.

    In both, `image` must be numbers from one list.
    """
    order = np.argsort(marks.columns["image"], kind="stable")
    images, centres, halves = marks.columns["image"][order], marks.centre[order], marks.half[order]
    starts = np.searchsorted(images, lesions.columns["image"], "left")
    stops = np.searchsorted(images, lesions.columns["image"], "right")
    mark_rows, lesion_rows, misfits = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)]
    for lesion in np.flatnonzero(stops > starts):
        rows, half = slice(starts[lesion], stops[lesion]), lesions.half[lesion]
        offset = np.abs(centres[rows] - lesions.centre[lesion])
        if least_iou is None:
            reach = offset / half
            misfit = np.linalg.norm(reach, axis=1) if lesions.round else reach.max(axis=1)
            limit = 1.0
        else:
            iou = _round_iou if marks.round and lesions.round else _box_iou
            misfit, limit = 1 - iou(offset, halves[rows], half), 1 - least_iou
        hit = np.flatnonzero(misfit <= limit + 1e-12)  # the edge counts, however it was rounded
        mark_rows.append(order[rows][hit])
        lesion_rows.append(np.full(len(hit), lesion))
        misfits.append(misfit[hit])
    mark_of_hit = np.concatenate(mark_rows)
    ranked = np.lexsort((np.concatenate(misfits), mark_of_hit))
    return mark_of_hit[ranked], np.concatenate(lesion_rows)[ranked]


def _box_iou(offset: np.ndarray, halves: np.ndarray, half: np.ndarray) -> np.ndarray:
    shared = np.clip(halves + half - offset, 0, 2 * np.minimum(halves, half)).prod(axis=1)
    return shared / ((2 * halves).prod(axis=1) + (2 * half).prod() - shared)


def _round_iou(offset: np.ndarray, halves: np.ndarray, half: np.ndarray) -> np.ndarray:
    """The overlap is two caps, cut off by the plane in which the outlines cross."""
    gap = np.maximum(np.linalg.norm(offset, axis=1), 1e-12 * half[0])
    first, second = halves[:, 0], np.full(len(gap), half[0])
    to_plane = (gap + (first - second) * (first + second) / gap) / 2
    axes = offset.shape[1]
    shared = _cap(first, to_plane, axes) + _cap(second, gap - to_plane, axes)
    return shared / (_cap(first, -first, axes) + _cap(second, -second, axes) - shared)


def _cap(radius: np.ndarray, to_plane: np.ndarray, axes: int) -> np.ndarray:
    """How much of a circle or sphere lies beyond a plane at this distance from its centre."""
    cosine = np.clip(to_plane / np.maximum(radius, 1e-12), -1, 1)
    if axes == 2:
        return radius**2 * (np.arccos(cosine) - cosine * np.sqrt(1 - cosine**2))
    return np.pi * radius**3 * (1 - cosine) ** 2 * (2 + cosine) / 3

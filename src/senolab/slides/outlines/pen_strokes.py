"""Joining pen strokes that meet end to end into the outlines that they draw together."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from senolab.slides.geometry.shapes import enclosed, united
from senolab.slides.outlines.drawing import DrawnOutline

_MEETING_SHARE = 0.03
"""Ends meet within this share of their strokes' lengths, since a hand errs at any zoom alike."""
_NOTABLE_GAP_SHARE = 0.1
_NEIGHBOURS = 8
_SAME_AREA = 1.001

Chain = list[tuple[int, bool]]
"""Strokes in order, each as its index and whether it runs backwards."""


def join_strokes(outlines: list[DrawnOutline]) -> list[DrawnOutline]:
    """A joined outline takes the place of its first stroke. All else keeps its place and points."""
    loose = {
        index: outline.stroke
        for index, outline in enumerate(outlines)
        if outline.stroke is not None and len(outline.stroke) > 1 and not _is_loop(outline.stroke)
    }
    replaced: dict[int, DrawnOutline | None] = {}
    for chain, is_ring in _chains(loose, _meetings(loose, outlines)):
        strokes = [loose[index][::-1] if backwards else loose[index] for index, backwards in chain]
        members = sorted(index for index, _ in chain)
        if joined := _joined([outlines[index] for index in members], strokes, is_ring):
            replaced |= dict.fromkeys(members) | {members[0]: joined}
    kept = [replaced.get(index, outline) for index, outline in enumerate(outlines)]
    return [_finished(outline) for outline in kept if outline is not None]


def _steps(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(points, axis=0), axis=1)


def _gap(points: np.ndarray) -> float:
    return float(np.linalg.norm(points[0] - points[-1]))


def _is_loop(points: np.ndarray) -> bool:
    return _gap(points) <= _MEETING_SHARE * _steps(points).sum()


def _is_open(points: np.ndarray) -> bool:
    """Whether the gap between a stroke's ends is too long to be a polygon's missing last edge."""
    steps = _steps(points)
    return len(points) == 2 or _gap(points) > max(2 * steps.max(), _NOTABLE_GAP_SHARE * steps.sum())


def _meetings(loose: dict[int, np.ndarray], outlines: list[DrawnOutline]) -> dict[int, int]:
    """Each end's partner, the nearest first. Stroke i has the ends 2i and 2i + 1."""
    if len(loose) < 2:
        return {}
    from scipy.spatial import KDTree

    ends = [2 * index + side for index in loose for side in (0, 1)]
    points = np.concatenate([stroke[[0, -1]] for stroke in loose.values()])
    reach = np.repeat([_MEETING_SHARE * _steps(stroke).sum() for stroke in loose.values()], 2)
    distances, neighbours = KDTree(points).query(points, min(_NEIGHBOURS, len(points)))
    rows, columns = np.nonzero(distances <= reach[:, None] + reach[neighbours])
    partners: dict[int, int] = {}
    for pair in np.argsort(distances[rows, columns], kind="stable"):
        one, other = ends[rows[pair]], ends[neighbours[rows[pair], columns[pair]]]
        classes = {outlines[one // 2].group, outlines[other // 2].group} - {""}
        is_free = one not in partners and other not in partners
        if one // 2 != other // 2 and is_free and len(classes) <= 1:
            partners[one], partners[other] = other, one
    return partners


def _chains(loose: dict[int, np.ndarray], partners: dict[int, int]) -> Iterator[tuple[Chain, bool]]:
    """Each run of two or more strokes, and whether it closes."""
    ends = [2 * index + side for index in loose for side in (0, 1)]
    seen: set[int] = set()
    # Open chains are followed from a free end. What is left after them are rings.
    for start in sorted(ends, key=lambda end: end in partners):
        chain: Chain = []
        end: int | None = start
        while end is not None and end // 2 not in seen:
            index, side = divmod(end, 2)
            seen.add(index)
            chain.append((index, side == 1))
            end = partners.get(2 * index + 1 - side)
        if len(chain) > 1:
            yield chain, end is not None


def _joined(
    members: list[DrawnOutline], strokes: list[np.ndarray], is_ring: bool
) -> DrawnOutline | None:
    """Join the strokes into one outline, or return None if they are better taken separately."""
    points = np.concatenate(strokes)
    is_ring = is_ring or _is_loop(points)
    are_lines = all(member.area.is_empty for member in members)
    are_open = all(_is_open(stroke) for stroke in strokes)
    if not is_ring and (are_lines or not are_open):
        return None
    area, apart = enclosed(points), united([member.area for member in members])
    gains = area.area > _SAME_AREA * apart.area
    # Polygons that happen to begin side by side must not become the sliver between them.
    loses = are_open and area.area >= 1 and area.area * _SAME_AREA < apart.area
    if not gains and not loses:
        return None
    classed = next((member for member in members if member.group), members[0])
    name = next((member.name for member in members if member.name), "")
    remark = "strokes that meet end to end were joined into one outline"
    return replace(classed, area=area, name=name, stroke=points, remark=remark)


def _finished(outline: DrawnOutline) -> DrawnOutline:
    points = outline.stroke
    if points is None or len(points) < 3:
        return outline
    if outline.area.is_empty and _is_loop(points):
        remark = "a closed line was taken as the area within it"
        return replace(outline, area=enclosed(points), remark=remark)
    if not outline.area.is_empty and _is_open(points):
        return replace(outline, remark="an open stroke was closed with a straight line")
    return outline

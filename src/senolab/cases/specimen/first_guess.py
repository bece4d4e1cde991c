"""Where to show the pieces that are not placed yet. No number rests on it."""

import math
import re
from itertools import accumulate

import shapely

from senolab.cases.specimen.pieces import Piece
from senolab.maps.placement import UM_IN_MM, Placement

_APART_MM = 3


def guess_places(pieces: list[Piece]) -> dict[str, Placement]:
    """For the slides of one slice, by their keys: edge to edge, in the manifest's grid or else in
    the order of the blocks. Moving one piece moves no other.
    """
    exact = {p.key: p.entry.site.placement for p in pieces if p.entry.site.placement}
    slides = {piece.key: piece for piece in pieces if piece.key not in exact}
    boxes = {key: _box_mm([p for p in pieces if p.key == key]) for key in slides}
    cells = _cells(slides)
    lefts, tops = (_starts_mm(cells, boxes, axis) for axis in (0, 1))
    listed = [exact[p.key].to_slice(p.tissue, p.mpp) for p in pieces if p.key in exact]
    below_mm = shapely.total_bounds(listed)[3] / UM_IN_MM + _APART_MM if listed else 0
    return exact | {
        key: Placement(lefts[x] - boxes[key][0], below_mm + tops[y] - boxes[key][1])
        for key, (x, y) in cells.items()
    }


def _box_mm(pieces: list[Piece]) -> list[float]:
    bounds_px = shapely.total_bounds([piece.tissue for piece in pieces])
    return [float(edge) * pieces[0].mpp / UM_IN_MM for edge in bounds_px]


def _cells(slides: dict[str, Piece]) -> dict[str, tuple[float, float]]:
    """Each slide's column and row. The levels of a block share one."""
    blocks = {key: one.entry.block.casefold() or one.entry.name for key, one in slides.items()}
    cells = {
        blocks[key]: (site.column or 0, site.row or 0)
        for key, one in slides.items()
        if (site := one.entry.site).row is not None or site.column is not None
    }
    rest = sorted(set(blocks.values()) - cells.keys(), key=_natural_order)
    across = max(3, math.ceil(math.sqrt(len(rest))))
    left = min((column for column, _ in cells.values()), default=0)
    top = 1 + max((row for _, row in cells.values()), default=0)
    cells |= {block: (left + n % across, top + n // across) for n, block in enumerate(rest)}
    return {key: cells[block] for key, block in blocks.items()}


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _starts_mm(
    cells: dict[str, tuple[float, float]], boxes: dict[str, list[float]], axis: int
) -> dict[float, float]:
    sides: dict[float, float] = {}
    for key, cell in sorted(cells.items(), key=lambda item: item[1][axis]):
        sides[cell[axis]] = max(sides.get(cell[axis], 0), boxes[key][axis + 2] - boxes[key][axis])
    return dict(zip(sides, accumulate(sides.values(), initial=0.0), strict=False))

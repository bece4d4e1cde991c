"""Foci: cells of tumour that lie close together, and how far each can be believed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import shapely
from scipy import ndimage

from senolab.maps.bed_size import Line, longest_line
from senolab.maps.class_grid import ClassGrid
from senolab.maps.detection import CONVINCING, LEAST_CLEARANCE, clearance, evidence
from senolab.maps.fields import amounts_of, has_classes, most_suspicious
from senolab.models.scores import Layer
from senolab.models.uncertainty import Uncertainty
from senolab.slides.shapes import Area, outline_of

_CELLS = 8
_MARKED_PERCENT = 20
MARGIN_UM = 100
"""Half the gap that parts two foci."""
_PLAIN_MM2 = 0.02
INVASIVE_SHARE, _INVASIVE_MM2 = 0.25, 0.15


@dataclass(frozen=True, eq=False)
class Footprint:
    """The cells that a focus has to itself: its own, and half the gap to any other focus."""

    cells: np.ndarray
    corner_px: np.ndarray
    cell_px: float

    def outline(self) -> Area:
        return shapely.transform(
            outline_of(self.cells), lambda xy: self.corner_px + xy * self.cell_px
        )


@dataclass(frozen=True)
class Focus:
    """Areas are of the tumour itself, without the scar in its `hull`.

    A focus that a pathologist has confirmed is convincing, whatever the model's `evidence`.
    A field that stands in for a focus has no extent: its hull measures no tumour.
    """

    hull: shapely.Polygon
    centre_px: tuple[int, int]
    area_mm2: float
    invasive_mm2: float
    sure_mm2: float
    evidence: float
    footprint: Footprint | None = field(default=None, compare=False)
    is_confirmed: bool = False
    has_extent: bool = True

    @property
    def outline(self) -> Area:
        return self.footprint.outline() if self.footprint else self.hull

    @property
    def is_invasive(self) -> bool:
        """The map gives most ducts a little invasion, which alone must not make them the bed."""
        return self.invasive_mm2 >= min(INVASIVE_SHARE * self.area_mm2, _INVASIVE_MM2)

    @property
    def is_convincing(self) -> bool:
        return self.is_confirmed or self.evidence > CONVINCING

    @property
    def confidence(self) -> float:
        """From 0 to 1, and over a half if it is convincing. It ranks, and is no probability."""
        strength = self.evidence + self.is_convincing * self.sure_mm2 / _PLAIN_MM2
        return strength / (strength + CONVINCING)


@dataclass(frozen=True)
class Place:
    """Somewhere to look. `passes` says that it counts as tumour, and `line` is its diameter.

    Only a pathologist's word gives a `confidence` of 1.
    """

    diameter_mm: float
    x_px: int
    y_px: int
    confidence: float
    passes: bool
    line: Line

    @classmethod
    def of(cls, focus: Focus, mpp: float) -> Self:
        line = longest_line(focus.hull) if focus.has_extent else (focus.centre_px, focus.centre_px)
        diameter_mm = round(shapely.LineString(line).length * mpp / 1000, 3)
        confidence = 1.0 if focus.is_confirmed else min(round(focus.confidence, 4), 0.9999)
        return cls(diameter_mm, *focus.centre_px, confidence, focus.is_convincing, line)

    def __str__(self) -> str:
        size = f", {self.diameter_mm:.2g} mm across" if self.diameter_mm else ""
        return f"{'Tumour' if self.passes else 'Look'} at x {self.x_px}, y {self.y_px}{size}"


def find_foci(
    fields: np.ndarray,
    field_px: int,
    mpp: float,
    uncertainty: Uncertainty,
    any_kind: bool = False,
    pieces: Sequence[Area] = (),
) -> list[Focus]:
    """The most convincing first. With `any_kind`, benign epithelium counts as tumour too.

    No focus spans two `pieces` of tissue.
    """
    if not len(fields):
        return []
    amounts, grid = _amounts(fields, any_kind), ClassGrid.of(fields, field_px, _CELLS)
    tumour = grid.percent[: Layer.UNCERTAIN if any_kind else Layer.BENIGN].sum(0, dtype=np.uint8)
    sure = tumour if any_kind else tumour - np.minimum(tumour, grid.percent[Layer.UNCERTAIN]) // 2
    field_evidence = grid.spread(fields, evidence(amounts, uncertainty).astype(np.float32))
    marked = grid.spread(fields, clearance(amounts["percent"], uncertainty) > LEAST_CLEARANCE)
    # Tumour that lies thinly over a whole field is marked where it is thickest.
    marked &= (tumour > 0) & (tumour >= np.minimum(_MARKED_PERCENT, grid.field_peaks(tumour)))
    link = 2 * round(MARGIN_UM / (grid.cell_px * mpp)) + 1
    labels = ndimage.label(ndimage.maximum_filter(marked, link))[0]
    to_mm2, foci = (grid.cell_px * mpp / 1000) ** 2 / 100, []
    for box, near in _by_piece(labels, marked, grid.numbered(pieces)):
        cells, own = near & marked[box], tumour[box] * near
        smooth = ndimage.uniform_filter(own.astype(np.float32), link, mode="constant") * cells
        corner = np.array([box[1].start, box[0].start])
        centre = corner + np.unravel_index(smooth.argmax(), smooth.shape)[::-1] + 0.5
        x, y = grid.to_px(centre).round().astype(int).tolist()
        foci.append(
            Focus(
                shapely.multipoints(grid.to_px(corner + _row_ends(cells))).convex_hull,
                (x, y),
                float(own.sum() * to_mm2),
                float(grid.percent[Layer.INVASIVE][box][near].sum() * to_mm2),
                float(sure[box][near].sum() * to_mm2),
                float(field_evidence[box][cells].max()),
                Footprint(near, grid.to_px(corner), grid.cell_px),
            )
        )
    return sorted(foci, key=lambda focus: -focus.confidence)


def marked_foci(area: Area, mpp: float) -> list[Focus]:
    """Invasive tumour that a pathologist has drawn herself, without the slivers of cutting."""
    foci = []
    for part in (part for part in shapely.get_parts(area) if part.area >= 1):
        mm2, point = part.area * (mpp / 1000) ** 2, part.representative_point()
        centre = round(point.x), round(point.y)
        foci.append(Focus(part.convex_hull, centre, mm2, mm2, mm2, 0, is_confirmed=True))
    return foci


def _by_piece(
    labels: np.ndarray, marked: np.ndarray, piece_of: np.ndarray
) -> Iterator[tuple[tuple[slice, ...], np.ndarray]]:
    """Each label's box, with its cells on each piece where it has marked ones."""
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        near = labels[box] == number
        met = np.unique(piece_of[box][near & marked[box]])
        met = met[met > 0]
        if len(met) < 2:
            yield box, near
        else:
            yield from ((box, near & (piece_of[box] == piece)) for piece in met)


def places_of(
    foci: list[Focus], fields: np.ndarray, field_px: int, mpp: float, fewest: int
) -> list[Place]:
    """Every convincing focus, and then the next best foci or fields, up to `fewest` in all."""
    count = max(fewest, sum(focus.is_convincing for focus in foci))
    places = [Place.of(focus, mpp) for focus in foci[:count]]
    for record in fields[most_suspicious(_amounts(fields, True))[: fewest - len(foci[:fewest])]]:
        x, y = (int((record[axis] + 0.5) * field_px) for axis in ("column", "row"))
        if all(np.hypot(x - place.x_px, y - place.y_px) > field_px for place in places):
            places.append(Place(0.0, x, y, 0.0, False, ((x, y), (x, y))))
    return places


def _amounts(fields: np.ndarray, any_kind: bool) -> np.ndarray:
    amounts = amounts_of(fields)
    if any_kind and has_classes(amounts):
        amounts["percent"] = amounts["raw_percent"] = (
            amounts["raw_percent"] + amounts["benign_percent"]
        )
        amounts["uncertain_percent"] = 0
    return amounts


def _row_ends(cells: np.ndarray) -> np.ndarray:
    """The corners of each row's first and last cell, which are all that a hull needs."""
    rows = np.flatnonzero(cells.any(axis=1))
    starts, ends = cells[rows].argmax(axis=1), cells.shape[1] - cells[rows, ::-1].argmax(axis=1)
    return np.concatenate(
        [np.column_stack([x, y]) for x in (starts, ends) for y in (rows, rows + 1)]
    )

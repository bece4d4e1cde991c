"""How much carcinoma each field of a bed holds, where the model still speaks for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import shapely

from senolab.maps.cells import CALL_CODES, Window, as_called
from senolab.maps.fields import amounts_of, has_classes, unscored_fields
from senolab.maps.narrowing import narrowed_fields
from senolab.maps.painting import BED_EDITS, Kind, Painting, Stroke
from senolab.maps.pooling import BedParts
from senolab.maps.slide_map import SlideMap
from senolab.models.scores import Layer
from senolab.models.uncertainty import Uncertainty
from senolab.slides.geometry.shapes import Area, areal, united
from senolab.slides.geometry.tiling import CELLS, Tiling, tile

_SAME_SHARE, _TINY = 1e-7, 1e-12


@dataclass(frozen=True, eq=False)
class BedFields:
    """The model's `fields` in a `bed`. One that has not been scored yet has NaN."""

    bed: Area
    fields: np.ndarray

    def moved(self, bed: Area, model: SlideMap, extra: Sequence[np.ndarray], drawn: Area) -> Self:
        """Cut from the whole tissue's map if there is one. Otherwise a field keeps a score only if
        that very part of it was scored, first or as `extra`.

        Where the model saw no tissue there is none, unless a pathologist has `drawn` the bed there.
        """
        tiling = tile(bed, model.field_px)
        fields = unscored_fields(replace(tiling, pieces={}), self.fields.dtype)
        places, edge = _places(fields), np.array(list(tiling.pieces), int)
        before, changed = _find(places[edge], _places(self.fields)), bed ^ self.bed
        shapely.prepare(changed)
        is_same = ~shapely.intersects(changed, _squares(fields[edge], model.field_px)) & (
            before >= 0
        )
        fields["part"][edge[is_same]] = self.fields["part"][before[is_same]]
        fields["part"][edge[~is_same]] = [tiling.part(index) for index in edge[~is_same].tolist()]

        scored, keys, missing = model.scored.fields, _keys(fields), np.arange(len(fields))
        was_seen = _find(places, _places(scored)) >= 0
        sources = [*extra[::-1], model.fields, scored]
        if model.tissue:  # what was cut before need not be cut again
            sources.append(self.fields[before[is_same & was_seen[edge]]])
        for known in sources:
            found = _find(keys[missing], _keys(known))
            _bytes(fields)[missing[found >= 0]] = _bytes(known)[found[found >= 0]]
            missing = missing[found < 0]
        if model.tissue:
            is_new = shapely.intersects(drawn, _squares(fields[missing], model.field_px))
            is_new &= _find(places[missing], _places(model.fields)) < 0
            cut = missing[was_seen[missing] | ~is_new]
            pieces = {n: tiling.pieces[i] for n, i in enumerate(cut.tolist()) if i in tiling.pieces}
            part = Tiling(
                model.field_px, tiling.column[cut], tiling.row[cut], tiling.share[cut], pieces
            )
            near = scored[np.isin(_places(scored), places[cut])]
            fields[cut] = narrowed_fields(near, part, model.model.uncertainty)
        fields["share"] = tiling.share
        return type(self)(bed, fields)


@dataclass(frozen=True, eq=False)
class Amounts:
    """`values` are for the part of each of `fields` that no region covers, after the calls.

    `benign_share` is how much of that part was called benign.
    """

    fields: np.ndarray
    strokes: frozenset[Stroke]
    values: np.ndarray
    benign_share: np.ndarray

    @classmethod
    def of(cls, bed: BedFields, painting: Painting, model: SlideMap, last: Self | None) -> Self:
        """`last` only saves time: fields under the same strokes as there are copied from it."""
        fields, side = bed.fields, model.field_px
        strokes = frozenset(one for one in painting.strokes if one.kind not in _OFF_THE_MAP)
        now = cls(fields, strokes, amounts_of(fields), np.zeros(len(fields)))
        is_due = _under(fields, [stroke.area for stroke in strokes], side)
        if last and is_due.any():
            then = _find(_keys(fields), _keys(last.fields))
            is_kept = is_due & (then >= 0)
            is_kept &= ~_under(fields, [stroke.area for stroke in strokes ^ last.strokes], side)
            for name in ("share", "percent"):
                is_kept[is_kept] = fields[name][is_kept] == last.fields[name][then[is_kept]]
            now.values[is_kept] = last.values[then[is_kept]]
            now.benign_share[is_kept] = last.benign_share[then[is_kept]]
            is_due &= ~is_kept
        due = np.flatnonzero(is_due)
        if len(due):
            now.values[due], now.benign_share[due] = _painted(bed, due, painting, model)
        return now

    def parts(self, field_mm2: float) -> BedParts:
        """What was called benign is certain, so it is a part of its own."""
        parts, share = BedParts.of_fields(self.values, field_mm2), self.benign_share
        if not share.any():
            return parts
        gain = np.divide(1, 1 - share, out=np.zeros(len(share)), where=share < 1)
        rest = replace(
            parts,
            area_mm2=parts.area_mm2 * (1 - share),
            percent=parts.percent * gain,
            least_percent=parts.least_percent * gain,
            most_percent=parts.most_percent * gain,
        )
        benign = BedParts.certain(parts.area_mm2 * share, 0, 0, parts.benign_percent)
        return BedParts.join([rest, benign])


_OFF_THE_MAP = set(BED_EDITS) - {Kind.ADD_TO_BED}


def _painted(
    bed: BedFields, due: np.ndarray, painting: Painting, model: SlideMap
) -> tuple[np.ndarray, np.ndarray]:
    fields, side, errors = bed.fields, model.field_px, model.model.uncertainty
    values, benign_share = amounts_of(fields)[due], np.zeros(len(due))
    columns, rows = values["column"] - values["column"].min(), values["row"] - values["row"].min()
    corner = int(values["column"].min()) * side, int(values["row"].min()) * side
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    view = shapely.box(*corner, corner[0] + width * side, corner[1] + height * side)

    rest, covered = areal(bed.bed & view), [region.area for region in painting.regions]
    covered = [covered[index] for index in _meeting(values, covered, side)]
    if covered:
        rest = areal(rest - united(covered))
        left = tile(rest, side)
        found = _find(_places(values), _place(left.row, left.column))
        values["share"] = np.append(left.share, 0)[found]
        is_cut = values["share"] < fields["share"][due] - _SAME_SHARE
        cut = np.flatnonzero(is_cut & (values["share"] > 0))
        weights = _cells_in(rest, values[cut], side)
        for number in np.flatnonzero(~weights.any(axis=(1, 2))):  # a sliver between the centres
            weights[number] = left.inside(int(found[cut[number]]), 1)
        values[cut] = _narrowed(values[cut], fields[due[cut]], weights, errors)

    near = _meeting(values, [call.area for call in painting.calls], side)
    if not len(near):
        return values, benign_share
    calls = [painting.calls[index] for index in near]
    codes = Window(corner, side / CELLS, (height * CELLS, width * CELLS)).call_codes(calls)
    codes = codes.reshape(height, CELLS, width, CELLS)[rows, :, columns]
    highest = codes.max(axis=(1, 2))
    is_called = (highest > 0) & (values["share"] > 0) & ~np.isnan(values["percent"])
    is_even = codes.min(axis=(1, 2)) == highest
    # A field that lies under one call is taken as a single cell.
    even, mixed = np.flatnonzero(is_called & is_even), np.flatnonzero(is_called & ~is_even)
    weights = np.ones((len(mixed), CELLS, CELLS), np.float32)
    is_partial = values["share"][mixed] < 1
    weights[is_partial] = 1e-9 + _cells_in(rest, values[mixed[is_partial]], side)
    for some, layers, own_codes, own_weights in (
        (even, _as_one_cell(values[even]), highest[even, None, None], np.ones((len(even), 1, 1))),
        (mixed, _layers(fields[due[mixed]]), codes[mixed], weights),
    ):
        called = _called(values[some], layers, own_codes, own_weights, errors)
        values[some], benign_share[some] = called

    # A focus under the detection limit counts once it is confirmed.
    for call in calls:
        x, y = call.at
        is_faint = (values["column"] == x // side) & (values["row"] == y // side)
        is_faint &= (values["percent"] == 0) & (benign_share == 0) & call.marks_tumour
        values["percent"][is_faint] = values["raw_percent"][is_faint]
    return values, benign_share


def _narrowed(
    values: np.ndarray, fields: np.ndarray, weights: np.ndarray, errors: Uncertainty
) -> np.ndarray:
    """What the model placed in these cells, and not the mean of each field."""
    has_map = (fields["percent"] > 0) & (fields["map_mean"] > 0)
    there = _mean(fields["map_percent"], weights)[has_map] / fields["map_mean"][has_map]
    percent = errors.detected(np.minimum(100, fields["percent"][has_map] * there))
    values["percent"][has_map] = values["raw_percent"][has_map] = percent
    if has_classes(fields):
        _enter_classes(values, _mean(_layers(fields), weights))
    return values


def _called(
    values: np.ndarray,
    layers: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    errors: Uncertainty,
) -> tuple[np.ndarray, np.ndarray]:
    benign_share = _mean(codes == CALL_CODES[Kind.BENIGN], weights).round(6)
    before, after = _mean(layers, weights), _mean(as_called(layers, codes), weights)
    then, now = (means[: Layer.BENIGN].sum(axis=0) for means in (before, after))
    kept = np.divide(now, then, out=1 - benign_share, where=then > 1e-6).round(5)
    values["raw_percent"] *= kept
    values["percent"] = np.where(
        kept < 1, errors.detected(values["raw_percent"]), values["percent"]
    )
    if has_classes(values):
        _enter_classes(values, after)
    return values, benign_share


def _enter_classes(values: np.ndarray, means: np.ndarray) -> None:
    invasive, in_situ, values["benign_percent"], uncertain = means
    to_percent = 100 / (invasive + in_situ + _TINY)
    values["in_situ_percent"] = (in_situ * to_percent).clip(0, 100)
    values["uncertain_percent"] = (uncertain * to_percent).clip(0, 100)


def _layers(fields: np.ndarray) -> np.ndarray:
    """By layer, field, row and column. A model without classes has all its tumour as invasive."""
    if has_classes(fields):
        return fields["class_maps"].swapaxes(0, 1)
    layers = np.zeros((len(Layer), len(fields), CELLS, CELLS), np.uint8)
    layers[Layer.INVASIVE] = fields["map_percent"]
    return layers


def _as_one_cell(values: np.ndarray) -> np.ndarray:
    layers, percent = np.zeros((len(Layer), len(values))), values["raw_percent"]
    if has_classes(values):
        layers[Layer.IN_SITU] = percent * values["in_situ_percent"] / 100
        layers[Layer.UNCERTAIN] = percent * values["uncertain_percent"] / 100
        layers[Layer.BENIGN] = values["benign_percent"]
    layers[Layer.INVASIVE] = percent - layers[Layer.IN_SITU]
    return layers[..., None, None]


def _mean(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weights = weights.astype(float)
    return np.einsum("...yx,...yx->...", cells, weights) / weights.sum(axis=(1, 2))


def _cells_in(area: Area, fields: np.ndarray, side: int) -> np.ndarray:
    steps = (np.arange(CELLS) + 0.5) / CELLS
    xs, ys = fields["column"][:, None, None] + steps, fields["row"][:, None, None] + steps[:, None]
    shapely.prepare(area)
    return shapely.contains_xy(area, xs * side, ys * side)


def _under(fields: np.ndarray, areas: Sequence[Area], side: int) -> np.ndarray:
    """Which fields lie within the bounds of any of these areas."""
    grid = _empty_grid(fields)
    for box in _boxes(areas, side):
        grid[box] = True
    return grid[fields["row"], fields["column"]]


def _meeting(fields: np.ndarray, areas: Sequence[Area], side: int) -> list[int]:
    """Which areas have any of these fields within their bounds."""
    grid = _empty_grid(fields)
    grid[fields["row"], fields["column"]] = True
    return [index for index, box in enumerate(_boxes(areas, side)) if grid[box].any()]


def _empty_grid(fields: np.ndarray) -> np.ndarray:
    return np.zeros([fields[axis].max(initial=0) + 1 for axis in ("row", "column")], bool)


def _boxes(areas: Sequence[Area], side: int) -> list[tuple[slice, slice]]:
    bounds = np.nan_to_num(shapely.bounds(areas).reshape(-1, 4)).clip(0) // side
    return [np.s_[y0 : y1 + 1, x0 : x1 + 1] for x0, y0, x1, y1 in bounds.astype(int).tolist()]


def _squares(fields: np.ndarray, side: int) -> np.ndarray:
    left, top = fields["column"] * side, fields["row"] * side
    return shapely.box(left, top, left + side, top + side)


def _place(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return rows.astype(np.uint64) << 48 | columns.astype(np.uint64) << 32


def _places(fields: np.ndarray) -> np.ndarray:
    return _place(fields["row"], fields["column"])


def _keys(fields: np.ndarray) -> np.ndarray:
    """Row, column and part as one number."""
    return _places(fields) | fields["part"].astype(np.uint64)


def _find(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The index of each key, or -1."""
    found = np.full(len(keys), -1)
    _, ours, theirs = np.intersect1d(keys, among, return_indices=True)
    found[ours] = theirs
    return found


def _bytes(fields: np.ndarray) -> np.ndarray:
    """Records are copied many times faster as plain bytes than column by column."""
    return fields.view(f"V{fields.itemsize}")

"""A reviewed slide as QuPath's GeoJSON: its bed, corrections, deposits, classes and fields."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

import shapely
from PIL import ImageColor

from senolab.export.class_outlines import class_polygons
from senolab.export.slide_findings import SlideFindings
from senolab.export.synoptic import status_text
from senolab.models.scores import CLASS_COLOURS
from senolab.slides.geometry.shapes import Area, areal, united
from senolab.slides.geometry.tiling import tile
from senolab.store.files import write_json

Feature = dict[str, object]
_BED, _CORRECTED, _EXCLUDED, _DEPOSIT = "#1f5fa8", "#b0309a", "#6b7280", "#d02020"


def write_qupath(path: Path, found: SlideFindings) -> None:
    features = list(_annotations(found))
    if found.has_map:
        features += [*_class_regions(found), *_fields(found)]
    drawn = [feature for feature in features if feature]
    write_json(path, {"type": "FeatureCollection", "features": drawn}, indent=None)


def _annotations(found: SlideFindings) -> Iterator[Feature]:
    result, pixel_mm2 = found.result, (found.slide.original.slide.mpp / 1000) ** 2
    # A bare number cannot say that it is only proposed, so its name does.
    prefix = "case_" if result.sign_off else "proposed_case_"
    of_case = {prefix + name: value for name, value in found.case_measurements.items()}
    name = f"{result}; {status_text(result)}" if result.sign_off else str(result)
    if found.is_map_overruled:
        name += f"; the case's cellularity is the estimate of {result.estimator}, not the map's"
    yield _feature(
        found.area, "annotation", found.measurements | of_case, (found.area_name, _BED), name
    )
    for region in found.slide.painting.regions:
        measurements = {"area_mm2": region.area.area * pixel_mm2}
        kind = "Excluded", _EXCLUDED
        if region.percent is not None:
            measurements["cellularity_percent"], kind = region.percent, ("Corrected", _CORRECTED)
        change = found.slide.changes[region.stroke.change]
        name = f"{change} ({change.author})"
        yield _feature(region.area, "annotation", measurements, kind, name)
    for place in found.deposits:
        measurements = {"diameter_mm": place.diameter_mm, "confidence": place.confidence}
        yield _feature(
            shapely.LineString(place.line), "annotation", measurements, ("Deposit", _DEPOSIT)
        )


def _class_regions(found: SlideFindings) -> Iterator[Feature]:
    slide = found.slide
    pixel_mm2 = (slide.original.slide.mpp / 1000) ** 2
    polygons = class_polygons(slide.classes(), slide.counted)
    for layer, name in found.classes.items():
        for part in polygons[layer]:
            measurements = {"area_mm2": part.area * pixel_mm2}
            yield _feature(part, "detection", measurements, (name, CLASS_COLOURS[layer]))


def _fields(found: SlideFindings) -> Iterator[Feature]:
    """Tiles that cover the bed once, so that their mean by area is the slide's cellularity."""
    slide = found.slide
    side = slide.original.field_px
    modelled = {
        (c, r): percent for c, r, percent in slide.amounts[["column", "row", "percent"]].tolist()
    }
    uncovered = areal(slide.bed - united([region.area for region in slide.regions]))
    parts: list[tuple[Area, float | None]] = [(uncovered, None)]
    parts += [(one.area, one.percent) for one in slide.regions if one.percent is not None]
    overall_percent = 0.0 if found.is_emptied else slide.overall_percent
    if overall_percent is not None:
        parts = [(area, overall_percent) for area, _ in parts]
    for area, set_percent in parts:
        tiling = tile(area, side)
        for index, key in enumerate(zip(tiling.column.tolist(), tiling.row.tolist(), strict=True)):
            percent = modelled.get(key, math.nan) if set_percent is None else set_percent
            measurements = {
                "cellularity_percent": percent,
                "corrected": float(set_percent is not None),
                "area_mm2": float(tiling.share[index]) * slide.original.field_mm2,
            }
            if index in tiling.pieces:
                yield _feature(tiling.pieces[index], "tile", measurements)
            else:
                yield _whole_field(key[0] * side, key[1] * side, side, measurements)


def _whole_field(x: int, y: int, side: int, measurements: Mapping[str, float]) -> Feature:
    """Most fields are plain squares, and Shapely would take most of the export's time on them."""
    corners = [(x, y), (x + side, y), (x + side, y + side), (x, y + side), (x, y)]
    return {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": [corners]},
        "properties": {"objectType": "tile", "measurements": _known(measurements)},
    }


def _known(measurements: Mapping[str, float]) -> dict[str, float]:
    """QuPath refuses a file with NaN in it."""
    return {key: float(f"{x:.7g}") for key, x in measurements.items() if math.isfinite(x)}


def _feature(
    shape: shapely.Geometry,
    object_type: str,
    measurements: Mapping[str, float],
    kind: tuple[str, str] | None = None,
    name: str = "",
) -> Feature:
    """`kind` is a class's name and colour. A shape too thin to keep gives an empty feature."""
    # QuPath rounds to a hundredth of a pixel, which could make a thin shape invalid.
    shape = shapely.set_precision(shape, 0.01)
    if shape.is_empty:
        return {}
    properties: Feature = {"objectType": object_type, "measurements": _known(measurements)}
    if kind:
        properties["classification"] = {"name": kind[0], "color": ImageColor.getrgb(kind[1])}
    if name:
        properties["name"] = name
    if object_type == "annotation":
        properties["isLocked"] = True
    return {
        "type": "Feature",
        "geometry": shapely.geometry.mapping(shape),
        "properties": properties,
    }

"""A slide's fields as a table, and as GeoJSON that QuPath shows as a measurement map."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shapely

from senolab.maps.fields import CLASS_COLUMNS, has_classes
from senolab.maps.slide_map import SlideMap
from senolab.slides.geometry.tiling import tile
from senolab.store.files import write_json
from senolab.tables.writer import write_table

_SCORES = {
    "cellularity_percent": "percent",
    "raw_percent": "raw_percent",
    "low_percent": "low_percent",
    "high_percent": "high_percent",
    "bed_share": "share",
}


def _tiles(result: SlideMap) -> Iterator[tuple[int, int, dict[str, float], str]]:
    """Each field's corner, measurements and flags."""
    fields = result.fields
    names = _SCORES | {name: name for name in CLASS_COLUMNS if has_classes(fields)}
    lefts, tops = ((fields[axis] * result.field_px).tolist() for axis in ("column", "row"))
    values = (dict(zip(names, row, strict=True)) for row in fields[list(names.values())].tolist())
    flags = [text.decode() for text in fields["flags"].tolist()]
    return zip(lefts, tops, values, flags, strict=True)


def write_tile_table(path: Path, result: SlideMap) -> None:
    rows = (
        [
            *(left, top, result.field_px),
            *(values[name] for name in _SCORES),
            *(values["bed_share"] * result.field_mm2, flags),
            *(values.get(name) for name in CLASS_COLUMNS),
        ]
        for left, top, values, flags in _tiles(result)
    )
    headers = ["x_px", "y_px", "size_px", *_SCORES, "area_mm2", "flags", *CLASS_COLUMNS]
    write_table(path, headers, rows)


def write_tile_geojson(path: Path, result: SlideMap) -> None:
    """A field on the bed's edge is cut to its part inside."""
    side, pieces = result.field_px, tile(result.bed, result.field_px).pieces
    features = []
    for index, (x, y, values, flags) in enumerate(_tiles(result)):
        square = [(x, y), (x + side, y), (x + side, y + side), (x, y + side), (x, y)]
        geometry: dict[str, Any] = {"type": "Polygon", "coordinates": [square]}
        if index in pieces:
            # QuPath rounds to a hundredth of a pixel, which could make a thin shape invalid.
            piece = shapely.set_precision(pieces[index], 0.01)
            if piece.is_empty:
                continue
            geometry = shapely.geometry.mapping(piece)
        properties = {
            "objectType": "tile",
            "measurements": values,
            **({"name": flags} if flags else {}),
        }
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    write_json(path, {"type": "FeatureCollection", "features": features}, indent=None)

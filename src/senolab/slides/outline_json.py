"""QuPath's GeoJSON, of every age."""

import json
from collections.abc import Iterator
from typing import Any

import shapely

from senolab.slides.shapes import MAX_VERTICES, Area, Outline, areal, enclosed, united

MAX_NESTING = 16
_WITHOUT_AREA = ("Point", "MultiPoint", "LineString", "MultiLineString")
_NOT_DRAWN = ("detection", "cell", "tile")


def parse_geojson(text: str) -> list[Outline]:
    """The drawn objects in a collection, a list, one feature or a bare geometry."""
    if text.count("]") + text.count("}") > 1.5 * MAX_VERTICES:
        raise ValueError(f"it has over {MAX_VERTICES:,} vertices, the limit")
    try:
        content = json.loads(text)
    except RecursionError:
        raise ValueError(f"it is nested over {MAX_NESTING} deep, the limit") from None
    return list(_outlines(content, depth=0))


def _outlines(node: Any, depth: int) -> Iterator[Outline]:
    if isinstance(node, dict) and node.get("type") == "FeatureCollection":
        node = node.get("features")
    if isinstance(node, list):
        for item in _members(node, depth):
            yield from _outlines(item, depth + 1)
    elif not isinstance(node, dict) or node.get("type") != "Feature":
        yield Outline(_area(node, depth))
    elif node.get("geometry") is not None:
        about = node["properties"] if isinstance(node.get("properties"), dict) else {}
        kind = about.get("objectType") or about.get("object_type") or node.get("id")
        if str(kind).lower().removeprefix("path").removesuffix("object") not in _NOT_DRAWN:
            name = str(about.get("name") or "")
            yield Outline(_area(node["geometry"], depth), name, _class_name(about))


def _class_name(about: dict[str, Any]) -> str:
    label = about.get("classification")
    if isinstance(label, dict):
        label = label.get("name") or label.get("names")
    return ": ".join(map(str, label)) if isinstance(label, list) else str(label or "")


def _members(items: Any, depth: int) -> list[Any]:
    if depth >= MAX_NESTING:
        raise ValueError(f"it is nested over {MAX_NESTING} deep, the limit")
    if not isinstance(items, list):
        raise ValueError("a geometry has no list of coordinates")
    return items


def _area(geometry: Any, depth: int) -> Area:
    kind = geometry.get("type") if isinstance(geometry, dict) else None
    if kind in _WITHOUT_AREA:
        return shapely.Polygon()
    if kind == "GeometryCollection":
        return united([_area(g, depth + 1) for g in _members(geometry.get("geometries"), depth)])
    if kind not in ("Polygon", "MultiPolygon"):
        raise ValueError("it holds something that is not a GeoJSON feature or geometry")
    coordinates = _members(geometry.get("coordinates"), depth)
    polygons = [coordinates] if kind == "Polygon" else coordinates
    return united([_with_holes(_members(rings, depth)) for rings in polygons])


def _with_holes(rings: list[Any]) -> Area:
    areas = [enclosed(ring) for ring in rings]
    return areal(areas[0] - united(areas[1:])) if len(areas) > 1 else united(areas)

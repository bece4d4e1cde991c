"""The XML of ASAP, ImageScope and Sedeen."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, ParseError

import shapely
from defusedxml import DefusedXmlException, ElementTree

from senolab.slides.shapes import MAX_VERTICES, Area, Outline, areal, boxed, enclosed, united


def parse_xml(text: str) -> list[Outline]:
    if "</session>" in text and "</image>" not in text:  # Sedeen often leaves it out
        text = text.replace("</session>", "</image></session>")
    if text.count("<") - text.count("</") > 1.5 * MAX_VERTICES:
        raise ValueError(f"it has over {MAX_VERTICES:,} vertices, the limit")
    try:
        root = ElementTree.fromstring(text)
    except DefusedXmlException:
        raise ValueError("it declares XML entities, which no slide viewer writes") from None
    except ParseError as error:
        raise ValueError(f"its XML is damaged: {error}") from None
    readers = {"ASAP_Annotations": _asap, "Annotations": _imagescope, "session": _sedeen}
    if root.tag not in readers:
        raise ValueError("it is not the XML of ASAP, ImageScope or Sedeen")
    return list(readers[root.tag](root))


def _points(vertices: Iterable[Element]) -> list[list[str]]:
    """ASAP and ImageScope write the computer's own decimal mark."""
    return [[vertex.get(axis, "").replace(",", ".") for axis in "XY"] for vertex in vertices]


def _shape(kind: str | None, points: list[list[str]]) -> Area:
    if kind in ("polygon", "spline"):
        return enclosed(points)
    if kind in ("rectangle", "ellipse"):
        return boxed(points, oval=kind == "ellipse")
    return shapely.Polygon()


def _asap(root: Element) -> Iterator[Outline]:
    for drawn in root.iterfind("Annotations/Annotation"):
        vertices = drawn.findall("Coordinates/Coordinate")
        if all(vertex.get("Order", "").isdecimal() for vertex in vertices):
            vertices.sort(key=lambda vertex: int(vertex.attrib["Order"]))
        group = drawn.get("PartOfGroup", "None")
        area = _shape(drawn.get("Type", "").lower(), _points(vertices))
        yield Outline(area, drawn.get("Name", ""), "" if group == "None" else group)


def _imagescope(root: Element) -> Iterator[Outline]:
    kinds = {"0": "polygon", "1": "rectangle", "2": "ellipse"}
    for layer in root.iterfind("Annotation"):
        names = [layer, *layer.iterfind("Attributes/Attribute")]
        labels = (name for e in names if (name := e.get("Name")) and name != "Description")
        group = next(labels, f"Layer {layer.get('Id', '')}")
        kept, holes = list[tuple[Area, str]](), list[Area]()
        for region in layer.iterfind("Regions/Region"):
            points = _points(region.iterfind("Vertices/*"))
            area = _shape(kinds.get(region.get("Type", "0")), points)
            if region.get("NegativeROA") == "1":
                holes.append(area)
            else:
                kept.append((area, region.get("Text", "")))
        for area, name in kept:
            # A region drawn within a hole is an island, which that hole does not remove.
            cuts = [hole for hole in holes if hole.intersects(area) and not hole.covers(area)]
            yield Outline(areal(area - united(cuts)) if cuts else area, name, group)


def _sedeen(root: Element) -> Iterator[Outline]:
    for drawn in root.iterfind("image/overlays/graphic"):
        points = [(point.text or "").split(",") for point in drawn.iterfind("point-list/point")]
        if any(len(point) != 2 for point in points):
            raise ValueError("a point is not a pair of numbers")
        area = _shape(drawn.get("type"), points)
        yield Outline(area, drawn.get("name", ""), drawn.get("description", ""))

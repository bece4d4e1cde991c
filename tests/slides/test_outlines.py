import json
import random
import re

import numpy as np
import pytest

from senolab.errors import InputError
from senolab.slides.outlines.bed import read_outline


def ring(left, top, side):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side]]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": [[*points, points[0]] for points in rings]}


def feature(geometry, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def asap(points, group="bed"):
    corners = "".join(
        f'<Coordinate Order="{i}" X="{x}" Y="{y}"/>' for i, (x, y) in enumerate(points)
    )
    return (
        f'<ASAP_Annotations><Annotations><Annotation Name="a" Type="Polygon" PartOfGroup="{group}">'
        f"<Coordinates>{corners}</Coordinates></Annotation></Annotations></ASAP_Annotations>"
    )


def imagescope(*regions):
    drawn = "".join(
        f'<Region Type="{kind}" NegativeROA="{negative}"><Vertices>'
        + "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
        + "</Vertices></Region>"
        for kind, negative, points in regions
    )
    return f'<Annotations><Annotation Id="1"><Regions>{drawn}</Regions></Annotation></Annotations>'


def sedeen(points, end="</image>"):
    listed = "".join(f"<point>{x},{y}</point>" for x, y in points)
    return (
        '<session><image><overlays><graphic type="polygon" name="Region 0" description="bed">'
        f"<point-list>{listed}</point-list></graphic></overlays>{end}</session>"
    )


SQUARE = polygon(ring(10, 20, 100))
WITH_HOLE = polygon(ring(0, 0, 100), ring(10, 10, 50))
TWO_PARTS = [WITH_HOLE["coordinates"], polygon(ring(200, 0, 10))["coordinates"]]
FORMS = {
    "geometry": (SQUARE, 10_000),
    "feature": (feature(SQUARE), 10_000),
    "list": ([feature(SQUARE, object_type="annotation")], 10_000),
    "collection": ({"type": "FeatureCollection", "features": [feature(SQUARE)]}, 10_000),
    "hole": (WITH_HOLE, 7_500),
    "parts": ({"type": "MultiPolygon", "coordinates": TWO_PARTS}, 7_600),
    "overlap counts once": ([SQUARE, polygon(ring(60, 20, 100))], 15_000),
    "cells are no bed": ([SQUARE, feature(polygon(ring(500, 0, 9)), objectType="cell")], 10_000),
    "figure of eight": (polygon([[0, 0], [100, 100], [100, 0], [0, 100]]), 5_000),
    "drawn round twice": (polygon([*ring(0, 0, 100), [0, 0], *ring(10, 10, 50)]), 10_000),
    "asap": (asap(ring(10, 20, 100)), 10_000),
    "asap with decimal commas": (asap([["0,5", 0], ["10,5", 0], ["10,5", 10], ["0,5", 10]]), 100),
    "imagescope hole and island": (
        imagescope((0, 0, ring(0, 0, 100)), (0, 1, ring(10, 10, 50)), (0, 0, ring(20, 20, 10))),
        7_600,
    ),
    "imagescope ellipse": (imagescope((2, 0, [[0, 0], [200, 100]])), np.pi * 5_000),
    "closed line": (
        feature({"type": "LineString", "coordinates": SQUARE["coordinates"][0]}),
        10_000,
    ),
    "children": (feature(SQUARE, childObjects=[feature(polygon(ring(500, 0, 10)))]), 10_100),
    "halo": (
        imagescope(("Polygon", 0, ring(0, 0, 100)), ("Rectangle", 1, [[10, 10], [60, 60]])),
        7_500,
    ),
    "halo ellipse": (imagescope(("Ellipse", 0, [[0, 0], [200, 100]])), np.pi * 5_000),
    "ndpa circle, in µm": (
        '<annotations><ndpviewstate><annotation type="circle"><x>5</x><y>-9000</y>'
        "<radius>100000</radius></annotation></ndpviewstate></annotations>",
        np.pi * 10_000,
    ),
    "sedeen": (sedeen(ring(10, 20, 100)), 10_000),
    "sedeen without its end tag": (sedeen(ring(10, 20, 100), end=""), 10_000),
}


def as_text(content):
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        (tmp_path / "bed.txt").write_bytes(as_text(content).encode(encoding))
        return tmp_path / "bed.txt"

    return save


@pytest.mark.parametrize("form", FORMS)
def test_areas(saved, form):
    content, area_px = FORMS[form]
    area = read_outline(saved(content))
    assert area.is_valid
    assert area.area == pytest.approx(area_px, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "area_px"),
    [
        ("outlines/qupath-ellipse.json", 45_350),
        ("outlines/qupath-polygon.json", 94_492),
        ("outlines/qupath-wand.json", 2_652),
        ("outlines/qupath05.geojson", 168_998),
        ("outlines/asap-polygon.xml", 28_617),
        ("slides/A9K0_3.xml", 2_394),
    ],
)
def test_known_areas(data, name, area_px):
    assert read_outline(data / name, ["all"]).area == pytest.approx(area_px, abs=1)


@pytest.mark.parametrize("name", ["A06.xml", "asap1.xml", "sedeen1.xml"])
def test_real_files_give_valid_areas(data, name):
    area = read_outline(data / "outlines" / name, ["all"])
    assert area.is_valid
    assert area.area > 1e6


@pytest.mark.parametrize("name", ["qupath-point.json", "qupath-line.json"])
def test_real_points_and_lines_are_refused(data, name):
    with pytest.raises(InputError, match="no outline with an area"):
        read_outline(data / "outlines" / name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_user_chooses_among_classes(saved, encoding):
    bed = feature(SQUARE, classification={"name": "Lit tumoral é"})
    other = feature(polygon(ring(300, 0, 10)), classification={"name": "Fat"}, name="corner")
    path = saved([bed, other], encoding)
    with pytest.raises(InputError, match=r"'Fat', 'Lit tumoral é'.*--bed-class"):
        read_outline(path)
    with pytest.raises(InputError, match="no outline of the class or name 'stroma'"):
        read_outline(path, ["stroma"])
    chosen = (["lit tumoral É"], ["corner"], ["all"])
    assert [read_outline(path, classes).area for classes in chosen] == [10_000, 100, 10_100]


SCRIBBLE = np.random.default_rng(0).uniform(0, 1000, (3_000, 2)).tolist()
REFUSED = {
    "no outline with an area": {"type": "Point", "coordinates": [1, 2]},
    "neither GeoJSON nor XML": "x,y\n1,2",
    "Cannot read the outlines": json.dumps(SQUARE)[:-9],
    "XML is damaged": asap(ring(0, 0, 9))[:-9],
    "not the XML of ASAP": "<svg/>",
    "XML entities": '<!DOCTYPE a [<!ENTITY b "c">]><session>&b;</session>',
    "coordinate is missing": polygon([[0, 0], [float("nan"), 5], [5, 5]]),
    "not a pair of numbers": polygon([[0, 0], [1], [5, 5]]),
    "nested over 16": "[" * 100_000,
    "over 1,000,000 vertices": "[" + "[1,2]," * 1_600_000 + "]",
    "crosses itself too often": polygon([[0, 0], [90_000, 0], *SCRIBBLE]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_file_and_the_cause(saved, message):
    with pytest.raises(InputError, match=message) as refusal:
        read_outline(saved(REFUSED[message]))
    assert "bed.txt" in str(refusal.value)


def test_a_line_that_runs_back_along_itself(saved):
    line = [[26950, 15449], [26950, 15453], [26951, 15374], [26950, 15373], [26950, 26936]]
    area = read_outline(saved(polygon([*line, [26935, 15359]])))
    assert area.is_valid
    assert area.area == pytest.approx(15 * (26936 - 15449) / 2 + 40)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "bed.json").open("wb") as file:
        file.truncate(51_000_000)
    with pytest.raises(InputError, match="limit for such a file is 50 MB"):
        read_outline(tmp_path / "bed.json")


ODD_TOKENS = ["null", "[]", "{}", '""', "1e999", "-1", "1e-320", "9" * 400, "NaN", "true", "²", "&"]


def mutated(text, rng):
    tokens = re.findall(r'"[^"]*"|[\w.]+|.', text)
    for _ in range(rng.randint(1, 3)):
        place, odd = rng.randrange(len(tokens)), rng.choice(ODD_TOKENS)
        tokens[place] = rng.choice(["", odd, f'"{odd}"', rng.choice(tokens), tokens[place] * 2])
    return "".join(tokens)


@pytest.mark.parametrize("form", FORMS)
def test_damaged_files_give_a_valid_area_or_a_refusal(saved, form):
    rng = random.Random(form)
    for _ in range(100):
        text = mutated(as_text(FORMS[form][0]), rng)
        try:
            area = read_outline(saved(text), ["all"])
        except InputError:
            continue
        assert area.is_valid and 0 < area.area < 1e17, text


@pytest.mark.parametrize("key", ["class", "label"])
def test_classes_that_a_script_wrote_are_not_united_unasked(tmp_path, key):
    bed = feature(polygon(ring(0, 0, 100)), **{key: "bed"})
    normal = feature(polygon(ring(200, 0, 50)), **{key: "normal"})
    (path := tmp_path / "a.geojson").write_text(json.dumps([bed, normal]))
    with pytest.raises(InputError, match="several classes"):
        read_outline(path)
    assert read_outline(path, ["bed"]).area == 10_000

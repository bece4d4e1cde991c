"""Every shape in a file is used or accounted for, and lands where it was drawn."""

import io
import json
import struct

import imagecodecs
import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from scipy.interpolate import CubicHermiteSpline

from senolab.errors import InputError
from senolab.phantoms.pyramid import write_pyramid
from senolab.slides.outlines.bed import read_bed
from senolab.slides.outlines.drawing import BedFrame
from senolab.slides.slide import Slide

CIRCLE_PX = np.pi * 400**2


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def arc(start, end, radius=400, count=40):
    """Part of a circle about (500, 500), between two fractions of a turn."""
    turns = 2 * np.pi * np.linspace(start, end, count)
    return (500 + radius * np.stack([np.cos(turns), np.sin(turns)], axis=1)).tolist()


def feature(points, group=None, kind="Polygon", **about):
    coordinates = [[*points, points[0]]] if kind == "Polygon" else points
    about["classification"] = group and {"name": group}
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": about}


def geojson(*features):
    return json.dumps(features)


def lines(*strokes):
    return geojson(*(feature(stroke, "bed", "LineString") for stroke in strokes))


def layer(*strokes, holes=(), kind="0", name="bed"):
    regions = "".join(
        f'<Region Type="{kind}" NegativeROA="{int(points in holes)}"><Vertices>'
        + "".join(f'<V X="{x}" Y="{y}"/>' for x, y in points)
        + "</Vertices></Region>"
        for points in (*strokes, *holes)
    )
    return f'<Annotation Name="{name}"><Regions>{regions}</Regions></Annotation>'


def imagescope(*strokes, mpp="", more="", **options):
    return f'<Annotations MicronsPerPixel="{mpp}">{layer(*strokes, **options)}{more}</Annotations>'


def halo(*strokes):
    return imagescope(*strokes, kind="Polygon")


def sedeen(*strokes, kind="polyline", size="", pixel=""):
    graphics = "".join(
        f'<graphic type="{kind}" description="bed"><point-list>'
        + "".join(f"<point>{x},{y}</point>" for x, y in points)
        + "</point-list></graphic>"
        for points in strokes
    )
    about = f"<dimensions>{size}</dimensions>{pixel}"
    return f"<session><image>{about}<overlays>{graphics}</overlays></image></session>"


def asap(*shapes, kind="Polygon", parents=()):
    drawn = "".join(
        f'<Annotation Type="{kind}" PartOfGroup="{group}"><Coordinates>'
        + "".join(f'<Coordinate X="{x}" Y="{y}"/>' for x, y in points)
        + "</Coordinates></Annotation>"
        for group, points in shapes
    )
    groups = "".join(f'<Group Name="{name}" PartOfGroup="{parent}"/>' for name, parent in parents)
    return (
        f"<ASAP_Annotations><Annotations>{drawn}</Annotations>"
        f"<AnnotationGroups>{groups}</AnnotationGroups></ASAP_Annotations>"
    )


@pytest.fixture(scope="module")
def slides(tmp_path_factory):
    """Slides of 1,024 px a side at 0.5 µm/px."""
    folder = tmp_path_factory.mktemp("slides")
    write_pyramid(folder / "plain", lambda *_: None, 2, 2)
    write_pyramid(folder / "offset", lambda *_: None, 2, 2, offset_px=(200, 300))
    tile = imagecodecs.zlib_encode(bytes(256 * 256 * 3))
    tiles = (tile if row and column else b"" for row, column in np.ndindex(4, 4))
    options = {"shape": (1024, 1024, 3), "dtype": np.uint8, "tile": (256, 256)}
    tifffile.imwrite(folder / "sparse", tiles, compression="zlib", **options)
    opened = {path.name: Slide(path, 0.5) for path in folder.glob("[!.]*")}
    yield opened
    for slide in opened.values():
        slide.close()


@pytest.fixture
def bed(tmp_path, slides):
    def read(text, *classes, on="plain", frame=None):
        (tmp_path / "bed.txt").write_text(text, "utf-8")
        slide = slides[on] if isinstance(on, str) else on
        return read_bed(tmp_path / "bed.txt", classes, slide, frame)

    return read


def said(bed):
    return " ".join(bed.notes)


@pytest.mark.parametrize("write", [imagescope, halo, lines, sedeen])
@pytest.mark.parametrize("gap", [0, 0.004, -0.004])
def test_strokes_that_meet_are_one_outline_in_any_order_and_direction(bed, write, gap):
    quarters = [arc(start, start + 0.25 - gap) for start in (0, 0.5, 0.25, 0.75)]
    quarters[2].reverse()
    found = bed(write(*quarters), "bed")
    assert found.area.area == pytest.approx(CIRCLE_PX, rel=0.002)
    assert "joined" in said(found)


def test_straight_strokes_make_a_box(bed):
    corners = box(100, 100, 300, 400)
    sides = [[corners[index - 1], corners[index]] for index in range(4)]
    assert bed(imagescope(*sides)).area.area == 60_000


def test_a_hole_may_be_drawn_in_strokes(bed):
    thirds = [arc(start / 3, (start + 1) / 3) for start in range(3)]
    found = bed(imagescope(box(0, 0, 1000, 1000), holes=thirds))
    assert found.area.area == pytest.approx(1e6 - CIRCLE_PX, rel=0.002)


def test_open_strokes_are_accounted_for(bed):
    strokes = arc(0, 0.25), arc(0.25, 0.5), arc(0.5, 0.75)
    found = bed(imagescope(*strokes))
    assert found.area.area == pytest.approx(0.75 * CIRCLE_PX + 400**2 / 2, rel=0.002)
    assert "closed with a straight line" in said(found)
    corner = feature(box(0, 0, 10, 10), "bed")
    found = bed(geojson(corner, feature(strokes[0], "bed", "LineString")), "bed")
    assert found.area.area == 100
    assert "open lines and detections (1) are not used" in said(found)
    with pytest.raises(InputError, match="only points, open lines or detections of the class"):
        bed(geojson(corner, feature(strokes[0], "edge", "LineString")), "edge")


@pytest.mark.parametrize(
    "second", [box(200, 0, 100, 100), box(2, 2, 98, 98), box(0, 0, 100, 100), box(0, 100, 99, 200)]
)
def test_polygons_that_begin_side_by_side_are_not_strokes(bed, second):
    first = box(0, 0, 100, 100)
    expected = shapely.union_all([shapely.Polygon(first), shapely.Polygon(second)])
    assert bed(imagescope(first, second)).area.equals_exact(expected, 0)


LEFT, RIGHT, MIDDLE = box(0, 0, 100, 100), box(200, 0, 300, 100), box(40, 40, 60, 60)
HALVES = {
    "closed line": geojson(feature(LEFT, "bed"), feature([*RIGHT, RIGHT[0]], "bed", "LineString")),
    "child": geojson(
        feature(LEFT, "bed"),
        feature(box(150, 0, 900, 900), "Region*", childObjects=[feature(RIGHT, "bed")]),
    ),
    "child of the root": geojson(
        {"type": "Feature", "properties": {"children": [feature(p, "bed") for p in (LEFT, RIGHT)]}}
    ),
    "derived class": geojson(feature(LEFT, "bed"), feature(RIGHT, "bed: upper")),
    "subgroups": asap(("a", LEFT), ("c", RIGHT), parents=[("a", "bed"), ("b", "bed"), ("c", "b")]),
    "groups in a circle": asap(("bed", LEFT), ("a", RIGHT), parents=[("a", "bed"), ("bed", "a")]),
}


@pytest.mark.parametrize("form", HALVES)
def test_all_of_a_class_is_used(bed, form):
    assert bed(HALVES[form], "bed").area.area == 20_000


def test_a_class_is_one_in_either_unicode_form(bed):
    assert bed(geojson(feature(LEFT, "lit\xa0ope\u0301re\u0301")), "lit opéré").area.area == 10_000


WITH_HOLE = {
    "class": geojson(feature(LEFT, "bed"), feature(MIDDLE, "hole")),
    "subgroup": asap(("bed", LEFT), ("hole", MIDDLE), parents=[("hole", "bed")]),
    "negative layer": imagescope(LEFT, more=layer(holes=[MIDDLE], name="hole")),
}


@pytest.mark.parametrize("form", WITH_HOLE)
@pytest.mark.parametrize("chosen", ["bed", "all"])
def test_a_hole_drawn_as_another_class_is_named_and_can_be_cut(bed, form, chosen):
    whole = bed(WITH_HOLE[form], chosen)
    assert whole.area.area == 10_000
    assert "--bed-class 'not:hole'" in said(whole)
    cut = bed(WITH_HOLE[form], chosen, "not:hole")
    assert (cut.area.area, cut.notes) == (9_600, ())


def test_another_class_beside_the_bed_needs_no_note(bed):
    assert bed(geojson(feature(LEFT, "bed"), feature(RIGHT, "fat")), "bed").notes == ()


@pytest.mark.parametrize(("name", "answer"), [("bed", "bed"), (None, "shape:2")])
def test_a_box_about_the_whole_image_is_not_united_with_the_bed(bed, name, answer):
    text = geojson(feature(box(0, 0, 1024, 1024)), feature(LEFT, name=name))
    with pytest.raises(InputError, match=f"'{answer}' lies within .*--bed-class"):
        bed(text)
    assert bed(text, answer).area.area == 10_000
    assert bed(text, "all").area.area == 1024**2


def test_a_named_and_an_unnamed_outline_need_a_choice(bed):
    text = geojson(feature(LEFT, name="bed"), feature(box(200, 0, 210, 10)))
    with pytest.raises(InputError, match="named and unnamed"):
        bed(text)
    assert bed(text, "unnamed").area.area == 100


def test_a_spline_is_the_curve_that_asap_draws(bed):
    points = np.array([[100, 100], [500, 60], [900, 300], [700, 800], [600, 850], [200, 500]])
    area = bed(asap(("bed", points), kind="Spline")).area
    assert max(area.exterior.distance(shapely.Point(point)) for point in points) < 1e-5
    # The same curve in Hermite's form, between the second and the third point.
    times = np.cumsum([0, *np.linalg.norm(np.diff(points[:4], axis=0), axis=1) ** 0.5])
    curve = CubicHermiteSpline(times, points[:4], np.gradient(points[:4], times, axis=0))
    middle = shapely.Point(curve(times[1:3].mean()))
    assert area.exterior.distance(middle) < 1e-5
    six = bed(asap(("bed", arc(0, 1, count=7)[:6]), kind="Spline"))
    # In radii squared: the hexagon, four whole bulges, and two that end straight at the last point.
    bulges = 3**0.5 / 12 * (4 * 0.525 + 2 * 0.25)
    assert six.area.area == pytest.approx((1.5 * 3**0.5 + bulges) * 400**2, rel=0.001)


def pixel(size, units="um"):
    return f'<pixel-size units="{units}">{size},{size}</pixel-size>'


@pytest.mark.parametrize(
    ("text", "side_px"),
    [
        (imagescope(LEFT, mpp="1,0"), 200),
        (imagescope(LEFT, mpp="0.25"), 50),
        (sedeen(LEFT, kind="polygon", size="512,512", pixel=pixel(1)), 200),
        (sedeen(LEFT, kind="polygon", size="256,256"), 400),
        (sedeen(LEFT, kind="polygon", pixel=pixel(0.001, "mm")), 200),
    ],
)
def test_an_outline_drawn_on_a_copy_is_scaled(bed, text, side_px):
    found = bed(text)
    assert found.area.bounds == (0, 0, side_px, side_px)
    assert "0.5 µm/px, so it was scaled" in said(found)
    assert bed(text, frame="slide").area.bounds == (0, 0, 100, 100)


@pytest.mark.parametrize("mpp", ["0.499", "0", "352.8"])
def test_a_rounded_or_meaningless_resolution_changes_nothing(bed, mpp):
    found = bed(imagescope(LEFT, mpp=mpp))
    assert (found.area.bounds, found.notes) == ((0, 0, 100, 100), ())


def test_an_overridden_resolution_does_not_scale_the_outline(bed, tmp_path):
    with Slide(write_pyramid(tmp_path / "a.tif", lambda *_: None, 1, 1), 0.25) as slide:
        assert bed(imagescope(LEFT, mpp="0.5"), on=slide).area.bounds == (0, 0, 100, 100)


@pytest.mark.parametrize(
    "text",
    [
        imagescope(LEFT, mpp="0.46"),
        sedeen(LEFT, kind="polygon", size="900,1024"),
        sedeen(LEFT, kind="polygon", size="512,512", pixel=pixel(0.5)),
    ],
)
def test_an_outline_of_another_scan_is_refused(bed, text):
    with pytest.raises(InputError, match="another scan"):
        bed(text)


SQUARE = box(400, 400, 500, 500)


@pytest.mark.parametrize(
    ("text", "on", "usual", "scan", "glass"),
    [
        (geojson(feature(SQUARE)), "offset", (400, 400), (400, 400), (200, 100)),
        (halo(SQUARE), "offset", (400, 400), (400, 400), (200, 100)),
        (asap(("bed", SQUARE)), "offset", (200, 100), (400, 400), (200, 100)),
        (geojson(feature(SQUARE)), "sparse", (400, 400), (656, 656), (400, 400)),
    ],
)
def test_a_doubtful_frame_is_noted_and_can_be_given(bed, text, on, usual, scan, glass):
    found = bed(text, on=on)
    assert found.area.bounds[:2] == usual
    assert "offset of (2" in said(found) and "--bed-frame" in said(found)
    for frame, corner in ((BedFrame.SCAN, scan), (" Glass", glass)):
        found = bed(text, on=on, frame=frame)
        assert (found.area.bounds[:2], found.notes) == (corner, ())


def test_a_frame_that_the_slide_or_the_file_rules_out_is_no_doubt(bed):
    assert bed(geojson(feature(LEFT)), on="offset").notes == ()
    found = bed(sedeen(SQUARE, kind="polygon", size="1024,1024"), on="offset")
    assert (found.area.bounds[:2], found.notes) == ((400, 400), ())
    with pytest.raises(InputError, match=r"off the slide.*--bed-frame glass"):
        bed(geojson(feature(box(1000, 1000, 1200, 1200))), on="offset")
    with pytest.raises(InputError, match="no bed frame 'stage'"):
        bed(geojson(feature(LEFT)), frame="stage")


@pytest.mark.parametrize("orientation", range(2, 9))
def test_an_outline_on_the_stored_pixels_of_a_turned_slide(bed, tmp_path, orientation):
    pixels = np.full((60, 80, 3), 255, np.uint8)
    pixels[5:15, 10:30] = 0
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[(274, "H", 1, orientation)])
    text = geojson(feature(box(10, 5, 30, 15)))
    with Slide(tmp_path / "a.tif", 0.5) as slide:
        assert "orientation tag" in said(bed(text, on=slide))
        area = bed(text, on=slide, frame="stored").area
        assert area.area == 200
        assert not slide.overview(area.bounds, 20).any()


def test_an_outline_must_lie_on_its_slide(bed):
    with pytest.raises(InputError, match=r"60% of the outline .* lies off the slide"):
        bed(geojson(feature(box(984, 0, 1084, 100))))
    found = bed(geojson(feature(box(929, 0, 1029, 100))))
    assert found.area.area == 9_500
    assert "5.0% of bed.txt lies off the slide" in said(found)


def write_ndpi(path, offset_nm):
    """One JPEG of 512 × 256 px at 0.5 µm/px, with NDPI's tags and its 64-bit offsets."""
    options = {"restart_marker_blocks": 16, "subsampling": 0}
    Image.new("RGB", (512, 256)).save(buffer := io.BytesIO(), "JPEG", **options)
    jpeg = buffer.getvalue()
    ratio_at = 12 + len(jpeg)
    formats = {3: "<I", 4: "<I", 5: "<I", 9: "<i", 11: "<f"}
    tags = [(256, 4, 512), (257, 4, 256), (258, 3, 8), (259, 3, 7), (262, 3, 6), (273, 4, 12)]
    tags += [(277, 3, 3), (278, 4, 256), (279, 4, len(jpeg)), (282, 5, ratio_at)]
    tags += [(283, 5, ratio_at), (296, 3, 3), (65420, 4, 1), (65421, 11, 20)]
    tags += [(65422, 9, offset_nm[0]), (65423, 9, offset_nm[1]), (65424, 9, 0)]
    content = b"II*\0" + struct.pack("<Q", ratio_at + 8) + jpeg + struct.pack("<II", 20_000, 1)
    content += struct.pack("<H", len(tags))
    for code, kind, value in tags:
        content += struct.pack("<HHI", code, kind, 1) + struct.pack(formats[kind], value)
    path.write_bytes(content + bytes(8 + 4 * len(tags)))
    return path


def test_ndpa_counts_nanometres_from_the_centre_of_the_glass(bed, tmp_path):
    corners = box(3_000_000, -2_000_000, 3_050_000, -1_975_000)
    points = "".join(f"<point><x>{x}</x><y>{y}</y></point>" for x, y in corners)
    text = (
        "<annotations><ndpviewstate><title>bed</title><coordformat>nanometers</coordformat>"
        f'<annotation type="freehand"><closed>1</closed><pointlist>{points}</pointlist>'
        '</annotation></ndpviewstate><ndpviewstate><annotation type="pin"><x>0</x><y>0</y>'
        "</annotation></ndpviewstate></annotations>"
    )
    with Slide(write_ndpi(tmp_path / "a.ndpi", (3_000_000, -2_000_000))) as slide:
        found = bed(text, on=slide)
    assert found.area.bounds == (256, 128, 356, 178)
    assert "(1) are not used" in said(found)
    with pytest.raises(InputError, match="centre of the glass, which plain does not record"):
        bed(text)


def test_a_polygon_is_a_bed(slides):
    polygon = shapely.MultiPolygon([(LEFT, [MIDDLE]), (RIGHT, [])])
    found = read_bed(polygon, [], slides["offset"])
    assert found.area.equals_exact(polygon, 0)
    assert (found.outline, found.notes) == ("the given polygon", ())
    moved = read_bed(shapely.Polygon(SQUARE), [], slides["offset"], BedFrame.GLASS)
    assert moved.area.bounds == (200, 100, 300, 200)


@pytest.mark.parametrize(
    ("polygon", "area_px"),
    [
        (shapely.Polygon([(0, 0), (100, 100), (100, 0), (0, 100)]), 5_000),
        (shapely.MultiPolygon([(LEFT, []), (box(50, 0, 150, 100), [])]), 15_000),
    ],
)
def test_an_invalid_polygon_is_repaired(slides, polygon, area_px):
    found = read_bed(polygon, [], slides["plain"])
    assert found.area.is_valid and found.area.area == area_px
    assert "repaired" in said(found)


@pytest.mark.parametrize(
    ("given", "classes", "message"),
    [
        (shapely.Polygon(), [], "no area"),
        (shapely.LineString(LEFT), [], "not LineString"),
        (LEFT, [], "not list"),
        (shapely.box(0, 0, np.inf, 9), [], "coordinate is missing"),
        (shapely.box(2000, 0, 3000, 9), [], "off the slide"),
        (shapely.Polygon(LEFT), ["bed"], "no classes"),
    ],
)
def test_what_is_no_bed_is_refused(slides, given, classes, message):
    with pytest.raises(InputError, match=message):
        read_bed(given, classes, slides["plain"])

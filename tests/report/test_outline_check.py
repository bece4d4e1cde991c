import base64
import io

import numpy as np
import pytest
import shapely
from PIL import Image

from senolab.phantoms.pyramid import GLASS, write_pyramid
from senolab.report.outline_check import CheckedOutline, outline_picture, write_outline_check
from senolab.slides.slide import Slide

PINK = np.full((512, 512, 3), (200, 90, 160), np.uint8)


@pytest.fixture
def slide(tmp_path):
    path = write_pyramid(tmp_path / "a.tif", lambda *at: PINK if at == (2, 1) else None, 3, 2)
    with Slide(path) as opened:
        yield opened


def pixels(uri):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.split(",")[1])))).astype(int)


@pytest.mark.parametrize("has_levels", [True, False])
def test_the_outline_and_its_hole_are_drawn_where_they_lie(slide, monkeypatch, has_levels):
    if not has_levels:
        monkeypatch.setattr(Slide, "overview_is_quick", lambda *_: False)
        monkeypatch.delattr(Slide, "overview")
    rgb = pixels(
        outline_picture(slide, shapely.box(80, 80, 800, 800) - shapely.box(*(320,) * 2, 560, 560))
    )
    assert rgb.shape == (256, 384, 3)
    edge, within, hole, tissue = rgb[100, 20], rgb[50, 50], rgb[110, 110], rgb[200, 320]
    assert edge[0] < 90 < within[0] < GLASS - 20
    np.testing.assert_allclose([hole, tissue], [[GLASS] * 3, PINK[0, 0]], atol=6)


def test_a_speck_is_ringed_and_no_area_leaves_the_slide_bare(slide):
    assert pixels(outline_picture(slide, shapely.box(400, 400, 402, 402)))[100, 110:118].min() < 150
    assert pixels(outline_picture(slide, shapely.Polygon()))[:120].min() > GLASS - 6


def test_the_page_shows_every_slide_with_problems_first(slide, tmp_path):
    picture = outline_picture(slide, slide.area)
    listed = [("sound", picture, [], None), ("noted", picture, ["Joined."], None)]
    listed.append(("<b>lost", None, [], "It is gone."))
    write_outline_check(tmp_path / "check.html", [CheckedOutline(*slide) for slide in listed])
    page = (tmp_path / "check.html").read_text("utf-8")
    places = [page.index(text) for text in ("&lt;b&gt;lost", "It is gone.", "Joined.", ">sound<")]
    assert places == sorted(places)
    assert page.count(picture) == 2

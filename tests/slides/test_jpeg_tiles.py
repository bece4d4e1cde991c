import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

from senolab.errors import InputError
from senolab.slides.jpeg_tiles import JpegLevel, jpeg_levels
from senolab.slides.reader import Slide

NOISE = np.random.default_rng(0).integers(0, 256, (500, 700, 3), np.uint8)


@pytest.fixture
def path(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", NOISE, tile=(240, 240), compression="jpeg")
    return tmp_path / "a.tif"


def assert_same_as_openslide(path):
    rng = np.random.default_rng(1)
    with openslide.OpenSlide(path) as slide:
        level = jpeg_levels(path, slide.level_dimensions)[0]
        for _ in range(30):
            left, top = rng.integers(-300, np.add(slide.dimensions, 100)).tolist()
            size = tuple(rng.integers(1, 600, 2).tolist())
            expected, region = (
                Image.new("RGB", size, "white"),
                slide.read_region((left, top), 0, size),
            )
            expected.paste(region, mask=region)
            np.testing.assert_array_equal(level.read(left, top, *size), expected)


def test_any_region_equals_openslides(path):
    assert_same_as_openslide(path)


def test_aperios_shared_tables_and_rgb_tiles(data):
    assert_same_as_openslide(data / "slides/cmu-1-small-region.svs")


def test_the_short_cut_is_taken(path, monkeypatch):
    with Slide(path, 0.5) as slide:
        monkeypatch.delattr(openslide.OpenSlide, "read_region")
        assert slide.read(slide.box, 700, 500).shape == NOISE.shape


def test_the_short_cut_is_left_where_its_colours_differ(path, monkeypatch):
    with Slide(path, 0.5) as slide:
        expected = slide.read(slide.box, 700, 500)
    read = JpegLevel.read
    monkeypatch.setattr(JpegLevel, "read", lambda *box: read(*box)[..., ::-1])
    with Slide(path, 0.5) as slide:
        np.testing.assert_array_equal(slide.read(slide.box, 700, 500), expected)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_tile_lost_in_copying_is_refused(path, kept):
    with tifffile.TiffFile(path) as file:
        start, length = file.pages[0].dataoffsets[1], file.pages[0].databytecounts[1]
    with path.open("rb+") as file:
        file.seek(start + int(kept * length))
        file.write(bytes(length - int(kept * length)))
    with pytest.raises(InputError, match="damaged"), Slide(path, 0.5) as slide:
        slide.read(slide.box, 700, 500)

import numpy as np
import openslide
import pytest
import tifffile
from PIL import Image

from senolab.errors import InputError
from senolab.slides.slide import Slide

NOISE = np.random.default_rng(0).integers(0, 256, (500, 700, 3), np.uint8)


@pytest.fixture
def path(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", NOISE, tile=(240, 240), compression="jpeg")
    return tmp_path / "a.tif"


def assert_same_as_openslide(path):
    rng = np.random.default_rng(1)
    with openslide.OpenSlide(path) as slide, Slide(path, 0.5) as ours:
        for _ in range(30):
            left, top = rng.integers(-300, np.add(slide.dimensions, 100)).tolist()
            size = tuple(rng.integers(1, 600, 2).tolist())
            expected, region = (
                Image.new("RGB", size, "white"),
                slide.read_region((left, top), 0, size),
            )
            expected.paste(region, mask=region)
            box = left, top, left + size[0], top + size[1]
            np.testing.assert_array_equal(ours.read(box, *size), expected)


def test_any_region_equals_openslides(path):
    assert_same_as_openslide(path)


def test_aperios_shared_tables_and_rgb_tiles(data):
    assert_same_as_openslide(data / "slides/cmu-1-small-region.svs")


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_tile_lost_in_copying_is_refused(path, kept):
    with tifffile.TiffFile(path) as file:
        start, length = file.pages[0].dataoffsets[1], file.pages[0].databytecounts[1]
    with path.open("rb+") as file:
        file.seek(start + int(kept * length))
        file.write(bytes(length - int(kept * length)))
    with pytest.raises(InputError, match="damaged"), Slide(path, 0.5) as slide:
        slide.read(slide.box, 700, 500)

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from senolab import InputError
from senolab.images.masks import read_mask
from senolab.images.pictures import read_image

PALETTE = np.random.default_rng(0).integers(256, size=(40, 3), dtype=np.uint8)
PALETTE[0] = 255
INDICES = np.random.default_rng(1).integers(40, size=(24, 30), dtype=np.uint8)
RGB = PALETTE[INDICES]


def palette_image(path):
    image = Image.fromarray(INDICES)
    image.putpalette(PALETTE.tobytes())
    image.save(path)


def with_profile(path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()
    Image.fromarray(RGB).save(path, icc_profile=profile)


WRITERS = {
    "rgba.png": lambda path: Image.fromarray(RGB).convert("RGBA").save(path),
    "palette.png": palette_image,
    "palette.tif": palette_image,
    "profile.png": with_profile,
    "16.png": lambda path: path.write_bytes(imagecodecs.png_encode(RGB * np.uint16(257))),
    "16.tif": lambda path: tifffile.imwrite(path, RGB * np.uint16(257)),
    "16-shifted.tif": lambda path: tifffile.imwrite(path, RGB * np.uint16(256)),
    "12.tif": lambda path: tifffile.imwrite(path, np.rint(RGB / 255 * 4095).astype(np.uint16)),
    "planes.tif": lambda path: tifffile.imwrite(
        path, RGB.transpose(2, 0, 1) * np.uint16(257), photometric="rgb", planarconfig="separate"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_pixels(tmp_path, name):
    WRITERS[name](tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name), RGB)


def test_transparent_is_white_and_not_black(tmp_path):
    Image.new("RGBA", (8, 8)).save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png") == 255).all()


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_a_truncated_image_is_refused(tmp_path, suffix):
    Image.fromarray(RGB).save(path := tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


def test_a_grey_image_is_refused_by_name(tmp_path):
    Image.fromarray(INDICES).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="grey"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("side_px", [9000, 100_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side_px):
    Image.fromarray(RGB).save(path := tmp_path / "a.png")
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side_px, side_px) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(InputError, match=r"million pixels, the limit for an image\. Reduce it"):
        read_image(path)


def test_a_mask_may_use_any_one_value_but_not_several(tmp_path):
    for value in (1, 255):
        Image.fromarray((INDICES > 20) * np.uint8(value)).save(tmp_path / "m.png")
        np.testing.assert_array_equal(read_mask(tmp_path / "m.png"), INDICES > 20)
    Image.fromarray(INDICES % 3).save(tmp_path / "m.png")
    with pytest.raises(InputError, match="several classes"):
        read_mask(tmp_path / "m.png")


RED, GREEN, WHITE = (255, 0, 0), (0, 255, 0), (255, 255, 255)


def painted(path, *bands):
    """A mask of 100 rows: so many rows of each colour, and then black."""
    rows = [colour for colour, count in bands for _ in range(count)]
    rows += [(0, 0, 0)] * (100 - len(rows))
    Image.fromarray(np.repeat(np.array(rows, np.uint8)[:, None], 60, axis=1)).save(path)
    return path


@pytest.mark.parametrize(
    "other", [(GREEN, 40), (GREEN, 20), (GREEN, 4), (WHITE, 80), ((130, 130, 130), 4)]
)
def test_a_mask_of_two_colours_needs_to_be_told_which_is_tumour(tmp_path, other):
    path = painted(tmp_path / "m.png", (RED, 20), other)
    with pytest.raises(InputError, match=r"several classes \(.*255/0/0"):
        read_mask(path)
    assert read_mask(path, tumour=[RED]).mean() == 0.2


@pytest.mark.parametrize("name", ["m.png", "m.jpg", "m.tif", "m.bmp"])
@pytest.mark.parametrize("colour", [RED, GREEN, WHITE, (128, 0, 0)])
def test_a_mask_may_have_any_one_colour(tmp_path, name, colour):
    assert read_mask(painted(tmp_path / name, (colour, 20))).mean() == pytest.approx(0.2, abs=0.011)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint16, np.float32])
def test_a_tiff_mask_of_any_depth(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "m.tif", (INDICES > 30).astype(dtype), photometric="minisblack")
    np.testing.assert_array_equal(read_mask(tmp_path / "m.tif"), INDICES > 30)


def test_a_tiff_mask_in_which_zero_is_white(tmp_path):
    tifffile.imwrite(tmp_path / "m.tif", INDICES <= 30, photometric="miniswhite")
    np.testing.assert_array_equal(read_mask(tmp_path / "m.tif"), INDICES > 30)


@pytest.mark.parametrize(
    ("palette", "expected"),
    [
        ([0, 0, 0, 200, 0, 0, 0, 200, 0], [False, True, False]),
        ([0, 0, 0, 200, 0, 0, 1, 1, 1], [False, False, True]),
        ([0, 0, 0, 2, 2, 2, 3, 3, 3], [False, False, False]),
    ],
    ids=["an index", "the grey comes first", "other greys"],
)
def test_a_tumour_value_may_be_an_index_of_the_palette(tmp_path, palette, expected):
    indexed = Image.fromarray(np.array([[0, 1, 2]], "u1"))
    indexed.putpalette(palette)
    indexed.save(tmp_path / "mask.png")
    assert read_mask(tmp_path / "mask.png", [(1,)]).tolist() == [expected]

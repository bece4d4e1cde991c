import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from senolab import InputError
from senolab.store.images import read_image, read_mask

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
    with pytest.raises(InputError, match="million pixels"):
        read_image(path)


def test_a_mask_may_use_any_one_value_but_not_several(tmp_path):
    for value in (1, 255):
        Image.fromarray((INDICES > 20) * np.uint8(value)).save(tmp_path / "m.png")
        np.testing.assert_array_equal(read_mask(tmp_path / "m.png"), INDICES > 20)
    Image.fromarray(INDICES % 3).save(tmp_path / "m.png")
    with pytest.raises(InputError, match="several classes"):
        read_mask(tmp_path / "m.png")

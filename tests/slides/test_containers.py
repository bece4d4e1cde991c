"""One picture, written in many ways, is one picture: as a slide and as a patch."""

import tracemalloc

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from senolab.errors import InputError, Notice
from senolab.images.pictures import read_image
from senolab.slides.slide import Slide

RGB = np.random.default_rng(0).integers(0, 256, (150, 200, 3), np.uint8)
RGB[:64, :64] //= 8  # a dark tile must not be brightened by itself
PLANES = np.moveaxis(RGB, 2, 0)
LABEL = np.full((40, 90, 3), 30, np.uint8)
TILE = (64, 64)
TAGS = {"resolution": (20_000, 20_000), "resolutionunit": "centimeter", "metadata": None}
OME_SIZE = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}


def deep(bits, pixels=RGB):
    return np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)


def with_fourth(pixels, value):
    return np.dstack([pixels, np.full(pixels.shape[:2], value, pixels.dtype)])


def tiff(pixels=RGB, **options):
    return lambda path: tifffile.imwrite(path, pixels, **{"photometric": "rgb"} | TAGS | options)


def ome(pixels=RGB, axes="YXS", about=OME_SIZE, **options):
    photometric = "rgb" if "S" in axes else "minisblack"
    return lambda path: tifffile.imwrite(
        path, pixels, ome=True, photometric=photometric, metadata={"axes": axes} | about, **options
    )


def imagej(pixels=RGB, unit="um", per_unit=2, about=None, **options):
    metadata = {"unit": unit} | (about or {})
    return lambda path: tifffile.imwrite(
        path, pixels, imagej=True, resolution=(per_unit, per_unit), metadata=metadata, **options
    )


def pages(*listed, **file_options):
    def write(path):
        with tifffile.TiffWriter(path, **file_options) as file:
            for pixels, options in listed:
                file.write(pixels, **{"photometric": "rgb", "metadata": None} | options)

    return write


def lookup_table(channel):
    table = np.zeros((3, 256), np.uint8)
    table[channel] = np.arange(256)
    return table


SCAN = (RGB, TAGS | {"tile": TILE})
BIG_LABEL = np.full((300, 300, 3), 30, np.uint8)
APERIO = {"description": "Aperio Image Library\n200x150|AppMag = 20|MPP = 0.5", "tile": TILE}
IN_NM = {f"PhysicalSize{a}": 500 for a in "XY"} | {f"PhysicalSize{a}Unit": "nm" for a in "XY"}
WAYS = {
    "strips": tiff(rowsperstrip=7),
    "packed strips": tiff(rowsperstrip=7, compression="lzw", predictor=True),
    "one packed strip": tiff(rowsperstrip=150, compression="zlib"),
    "tiles": tiff(tile=TILE),
    "oblong tiles": tiff(tile=(32, 80), compression="zstd", bigtiff=True),
    "planar strips": tiff(PLANES, planarconfig="separate", rowsperstrip=40),
    "planar tiles": tiff(PLANES, planarconfig="separate", tile=TILE, compression="zlib"),
    "big-endian": tiff(deep(16), byteorder=">"),
    "big-endian tiles": tiff(deep(16), byteorder=">", tile=TILE),
    "10 bits in 16": tiff(deep(10), tile=TILE),
    "12 bits in 16": tiff(deep(12), tile=TILE),
    "8 bits in 16": tiff(deep(8)),
    "12 bits with alpha": tiff(with_fourth(deep(12), 4095), extrasamples=["unassalpha"]),
    "alpha": tiff(with_fourth(RGB, 255), extrasamples=["assocalpha"], tile=TILE),
    "padding sample": tiff(with_fourth(RGB, 0), extrasamples=["unspecified"], tile=TILE),
    "cmyk": tiff(with_fourth(255 - RGB, 0), photometric="separated", tile=TILE),
    "jpeg2000": tiff(tile=TILE, compression="jpeg2000", compressionargs={"reversible": True}),
    "jpegxl": tiff(tile=TILE, compression="jpegxl", compressionargs={"lossless": True}),
    "webp": tiff(tile=TILE, compression="webp", compressionargs={"lossless": True}),
    "png": tiff(tile=TILE, compression="png"),
    "lzma": tiff(compression="lzma"),
    "in millimetres": tiff(tile=TILE, resolution=(2000, 2000), resolutionunit="millimeter"),
    "label first": pages((LABEL, {}), SCAN),
    "tiled label first": pages((LABEL, {"tile": TILE}), SCAN),
    "larger label first": pages((BIG_LABEL, TAGS | {"description": "label 300x300"}), SCAN),
    "thumbnail first": pages((RGB[::4, ::4], TAGS | {"tile": TILE, "subfiletype": 1}), SCAN),
    "label among levels": pages(SCAN, (LABEL, {"tile": TILE, "subfiletype": 1})),
    "aperio in webp": pages((RGB, APERIO | {"compression": "webp"})),
    "aperio by its tags": pages((RGB, SCAN[1] | {"description": "Aperio x|AppMag = 20"})),
    "aperio with a thumbnail": pages((RGB, APERIO), (RGB[:140, :190], APERIO | {"tile": None})),
    "ome by its tags": ome(about={}, resolution=(20_000, 20_000), resolutionunit="centimeter"),
    "aperio after its label": pages((LABEL, {"description": "Aperio x\nlabel"}), (RGB, APERIO)),
    "ome": ome(tile=TILE),
    "ome in nm": ome(about=IN_NM),
    "ome at 72 dpi": ome(tile=TILE, resolution=(72, 72)),
    "ome planar": ome(PLANES, "SYX", planarconfig="separate"),
    "ome channels": ome(PLANES, "CYX", tile=TILE, compression="zlib"),
    "ome deep channels": ome(deep(12, PLANES), "CYX"),
    "ome named channels": ome(
        PLANES[::-1], "CYX", OME_SIZE | {"Channel": {"Name": ["Blue", "Green", "Red"]}}
    ),
    "ome coloured channels": ome(
        PLANES[[1, 2, 0]], "CYX", OME_SIZE | {"Channel": {"Color": [16711935, 65535, -16776961]}}
    ),
    "ome label first": pages(
        (BIG_LABEL, {"metadata": {"Name": "label image", "PhysicalSizeX": 3.0}}),
        (RGB, {"metadata": OME_SIZE, "tile": TILE}),
        ome=True,
    ),
    "imagej": imagej(),
    "imagej micron": imagej(unit="\\u00B5m", byteorder=">"),
    "imagej mm": imagej(unit="mm", per_unit=2000),
    "imagej channels": imagej(deep(16, PLANES), about={"axes": "CYX"}),
    "imagej one header": imagej(PLANES, about={"axes": "CYX"}, truncate=True),
    "imagej tables": imagej(
        PLANES[::-1], about={"axes": "CYX", "LUTs": [lookup_table(c) for c in (2, 1, 0)]}
    ),
}


def whole(path, mpp=None):
    with Slide(path, mpp) as slide:
        return slide.read(slide.box, *slide.size_px)


@pytest.mark.filterwarnings("error::senolab.errors.Notice")
@pytest.mark.parametrize("way", WAYS)
def test_every_container_gives_the_same_pixels_and_resolution(tmp_path, way):
    WAYS[way](path := tmp_path / "a.tif")
    np.testing.assert_array_equal(read_image(path), RGB)
    with Slide(path) as slide:
        assert (slide.mpp, slide.size_px) == (0.5, (200, 150))
        np.testing.assert_array_equal(slide.read((0, 0, 50, 40), 50, 40), RGB[:40, :50])
        past_the_edge = slide.read((70, -10, 210, 160), 140, 170)
    expected = np.pad(RGB[:, 70:], ((10, 10), (0, 10), (0, 0)), constant_values=255)
    np.testing.assert_array_equal(past_the_edge, expected)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"compression": "jpeg"}),
        ("YCbCr", {"compression": "jpeg"}),
        ("YCbCr", {"compression": "tiff_lzw"}),
        ("CMYK", {}),
        ("LAB", {}),
        ("P", {}),
    ],
)
def test_colour_spaces_are_converted_as_pillow_does(tmp_path, mode, options):
    Image.fromarray(RGB).convert(mode).save(path := tmp_path / "a.tif", **options)
    with Image.open(path) as image:
        expected = image.convert("RGB")
    rounding = int(mode == "YCbCr" and options["compression"] != "jpeg")
    for found in (read_image(path), whole(path, 0.5)):
        np.testing.assert_allclose(found.astype(int), expected, atol=rounding, rtol=0)


def test_premultiplied_colours_are_not_darkened_twice(tmp_path):
    half_red = np.full((16, 16, 4), (128, 0, 0, 128), np.uint8)
    tiff(half_red, extrasamples=["assocalpha"])(tmp_path / "a.tif")
    assert (whole(tmp_path / "a.tif") == (255, 127, 127)).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("way", ["strips", "tiles", "deep", "png", "webp"])
def test_the_orientation_tag_is_applied(tmp_path, orientation, way):
    image = Image.fromarray(RGB)
    image.getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(image))
    if way in ("png", "webp"):
        image.save(path := tmp_path / f"a.{way}", exif=image.getexif(), lossless=True)
    else:
        tiff(
            deep(16) if way == "deep" else RGB,
            tile=TILE if way == "tiles" else None,
            extratags=[(274, "H", 1, orientation)],
        )(path := tmp_path / "a.tif")
    np.testing.assert_array_equal(read_image(path), expected)
    with Slide(path, 0.5) as slide:
        assert slide.size_px == expected.shape[1::-1]
        rgb = slide.read((10, 30, 110, 100), 100, 70)
    np.testing.assert_array_equal(rgb, expected[30:100, 10:110])


@pytest.mark.parametrize(("codec", "pixels"), [("zlib", RGB), ("zstd", RGB), ("zlib", deep(12))])
def test_missing_tiles_are_white_and_move_nothing(tmp_path, codec, pixels):
    padded = np.pad(pixels, ((0, 42), (0, 56), (0, 0)))
    corners = [(y, x) for y in range(0, 150, 64) for x in range(0, 200, 64)]
    encode = getattr(imagecodecs, f"{codec}_encode")
    tiles = (
        encode(padded[y : y + 64, x : x + 64].tobytes()) if x and y else b"" for y, x in corners
    )
    write = tiff(tiles, shape=RGB.shape, dtype=pixels.dtype, tile=TILE, compression=codec)
    write(path := tmp_path / "a.tif")
    expected = RGB.copy()
    expected[:64] = expected[:, :64] = 255
    np.testing.assert_array_equal(whole(path), expected)
    np.testing.assert_array_equal(read_image(path), expected)
    with Slide(path) as slide:
        assert (slide.offset_px, slide.scan_corner_px) == ((0, 0), (64, 64))


def blotches(width, height):
    coarse = np.random.default_rng(1).integers(0, 256, (6, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.NEAREST)


@pytest.mark.parametrize("layout", ["pages", "subifds", "ome", "coarsest first"])
@pytest.mark.parametrize("padded_to_px", [1, 128, 256])
@pytest.mark.parametrize("size_px", [(1152, 384), (384, 384), (512, 512)])
def test_levels_have_their_true_scale(tmp_path, layout, padded_to_px, size_px):
    image, listed = blotches(*size_px), []
    for downsample in (2, 4, 8):
        level = np.asarray(image.reduce(downsample)) ^ 1  # so that it is seen to be the one read
        padding = [(0, -side % padded_to_px) for side in level.shape[:2]]
        listed.append((np.pad(level, [*padding, (0, 0)]), {"tile": (128, 128), "subfiletype": 1}))
    options = TAGS | {"tile": (128, 128)}
    if layout in ("subifds", "ome"):
        options |= {"subifds": 3, "metadata": {} if layout == "ome" else None}
    listed.insert(0, (np.asarray(image), options))
    pages(*listed[:: -1 if layout == "coarsest first" else 1], ome=layout == "ome")(tmp_path / "a")
    with Slide(tmp_path / "a") as slide:
        for downsample in (2, 4, 8):
            rgb = slide.read(slide.box, size_px[0] // downsample, size_px[1] // downsample)
            np.testing.assert_array_equal(rgb, np.asarray(image.reduce(downsample)) ^ 1)


def test_a_rounded_level_of_a_narrow_slide_does_not_drift(tmp_path):
    image = blotches(6000, 67)
    level = np.asarray(image.reduce(4))[:16]
    pages((np.asarray(image), SCAN[1]), (level, {"tile": TILE, "subfiletype": 1}))(tmp_path / "a")
    with Slide(tmp_path / "a") as slide:
        np.testing.assert_array_equal(slide.read((4800, 0, 5200, 64), 100, 16), level[:, 1200:1300])


def test_the_first_of_a_stack_is_used_and_that_is_said(tmp_path):
    ome(np.stack([PLANES, 255 - PLANES], axis=1), "CZYX")(path := tmp_path / "a.tif")
    with pytest.warns(Notice, match="stack of 2 pictures"):
        np.testing.assert_array_equal(whole(path), RGB)


def with_tag(name, value):
    def write(path):
        tiff(tile=TILE)(path)
        with tifffile.TiffFile(path, mode="r+") as file:
            file.pages.first.tags[name].overwrite(value)

    return write


DYES = {"Channel": {"Name": ["DAPI", "FITC", "Cy5"]}}
OME_SCAN = {"metadata": OME_SIZE}
QPI = {
    "photometric": "minisblack",
    "software": "PerkinElmer-QPI",
    "description": "<PerkinElmer-QPI-ImageDescription></PerkinElmer-QPI-ImageDescription>",
}
REFUSED = {
    r"fluorescence channels \(DAPI, FITC, Cy5\)": ome(PLANES, "CYX", OME_SIZE | DYES),
    "fluorescence": ome(PLANES, "CYX", {"Channel": {"ContrastMethod": ["Fluorescence"] * 3}}),
    r"fluorescence channels \(DAPI\)": ome(about={"Channel": {"Name": "DAPI"}}),
    r"fluorescence channels \(unnamed\)": pages(*((plane, QPI) for plane in PLANES)),
    "dark ground": imagej(PLANES // 3, about={"axes": "CYX"}),
    "2 scans": pages((RGB, OME_SCAN), (RGB[:30, :40], OME_SCAN), ome=True),
    "holds 2 scans": pages(SCAN, (RGB[:100], SCAN[1])),
    "5 channels": ome(PLANES[[0, 1, 2, 0, 1]], "CYX"),
    "3 grey pages": tiff(PLANES, photometric="minisblack"),
    "holds 2 scans.*bfconvert": pages((RGB, OME_SCAN), (RGB[:120], OME_SCAN), ome=True),
    "float32 pixels": tiff(RGB.astype(np.float32), tile=TILE),
    "compression JBIG, which is not supported.*OME-TIFF": with_tag("Compression", 34661),
    "colour space CFA, which is not supported": with_tag("PhotometricInterpretation", 32803),
}


@pytest.mark.parametrize("read", [whole, read_image])
@pytest.mark.parametrize("message", REFUSED)
def test_refusals_give_the_true_reason(tmp_path, read, message):
    REFUSED[message](tmp_path / "a.tif")
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.vsi", "Olympus VSI, which is not supported.*OME-TIFF"),
        ("a.mrxs", "needs its folder a beside it"),
        ("a.isyntax", "iSyntax, which is not supported.*OME-TIFF"),
        ("a.kfb", "not supported.*OME-TIFF"),
    ],
)
def test_other_formats_are_not_called_damaged_or_taken_for_their_overview(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"some scanner's own bytes")
    if name in ("a.vsi", "a.mrxs"):
        Image.fromarray(RGB).save(tmp_path / name, "TIFF" if name == "a.vsi" else "JPEG")
    with pytest.raises(InputError, match=message):
        Slide(tmp_path / name, 0.5)


@pytest.mark.parametrize("kept", [0.05, 0.1, 0.6, 0.95])
@pytest.mark.parametrize(
    "way", ["strips", "webp", "label first", "ome channels", "imagej channels"]
)
def test_a_truncated_tiff_is_refused_when_opened(tmp_path, way, kept):
    WAYS[way](path := tmp_path / "a.tif")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated, damaged"):
        Slide(path, 0.5)


def test_a_huge_imagej_file_is_read_in_little_memory(tmp_path):
    imagej(None, shape=(20_000, 20_000, 3), dtype=np.uint8)(path := tmp_path / "a.tif")
    pixels = tifffile.memmap(path)
    pixels[19_000:19_150, 18_000:18_200] = RGB
    pixels.flush()
    tracemalloc.start()
    with Slide(path) as slide:
        rgb = slide.read((18_000, 19_000, 18_200, 19_150), 200, 150)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(rgb, RGB)
    assert peak_bytes < 5e6


def test_a_huge_packed_strip_is_refused_unread(tmp_path):
    strip = iter([imagecodecs.zlib_encode(bytes(99))])
    options = {"shape": (13_200, 13_200, 3), "dtype": np.uint8, "rowsperstrip": 13_200}
    tiff(strip, compression="zlib", **options)(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"over 170 million pixels.*tiled TIFF"):
        Slide(tmp_path / "a.tif")


def test_a_second_ome_scan_of_half_the_size_is_no_level(tmp_path):
    options = OME_SCAN | {"tile": TILE}
    pages((RGB, options), (RGB[:75, :100], options), ome=True)(path := tmp_path / "a.tif")
    with pytest.raises(InputError, match="holds 2 scans"):
        Slide(path)


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
def test_a_resolution_in_exif_counts_beside_72_dpi(tmp_path, suffix):
    (exif := Image.Exif()).update({282: 20_000.0, 283: 20_000.0, 296: 3})
    Image.fromarray(RGB).save(path := tmp_path / f"a.{suffix}", exif=exif, dpi=(72, 72))
    with Slide(path) as slide:
        assert slide.mpp == 0.5


def test_a_stack_of_tiled_pages_is_told_of_too(tmp_path):
    options = TAGS | {"tile": TILE}
    pages((RGB, options), (255 - RGB, options))(path := tmp_path / "a.tif")
    with pytest.warns(Notice, match="stack of 2 pictures"):
        np.testing.assert_array_equal(whole(path), RGB)

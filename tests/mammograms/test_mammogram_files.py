from functools import partial

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate
from pydicom.uid import DigitalMammographyXRayImageStorageForPresentation, generate_uid

from senolab import InputError, cad
from senolab.mammograms import describe_marks, read_mammogram
from senolab.mammograms.folder import ImageFolder
from senolab.phantoms.mammograms import draw_breast

STORED = np.array([[0, 1000, 2000], [3000, 4000, 4000]], np.uint16)


def write_dicom(path, pixels=STORED, photometric="MONOCHROME2", **tags):
    data = Dataset()
    data.SOPClassUID = DigitalMammographyXRayImageStorageForPresentation
    data.SOPInstanceUID = generate_uid()
    data.set_pixel_data(pixels, photometric, 12)
    for name, value in tags.items():
        setattr(data, name, value)
    data.save_as(path, enforce_file_format=True)
    return path


def lookup_table(first, values, bits=16, stored_as=None):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", [len(values), first, bits])
    if stored_as:
        item.add_new("LUTData", "OW", np.array(values, stored_as).tobytes())
    else:
        item.add_new("LUTData", "US", values)
    return [item]


def items(**tags):
    (item := Dataset()).update(tags)
    return [item]


PLAIN, SQUARED = [0, 0.25, 0.5, 0.75, 1], [0, 1 / 16, 1 / 4, 9 / 16, 1]
SQUARES = [round(240 * (value / 4000) ** 2) for value in range(4001)]
WINDOW = {"WindowCenter": 2000, "WindowWidth": 2000}


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, PLAIN),
        ({"PresentationLUTShape": "INVERSE"}, PLAIN[::-1]),
        ({"WindowCenter": 0, "WindowWidth": 0}, PLAIN),
        ({"WindowCenter": None, "WindowWidth": None, "VOILUTSequence": []}, PLAIN),
        ({"RescaleSlope": None, "RescaleIntercept": None}, PLAIN),
        ({"PixelPaddingValue": 0, "PixelPaddingRangeLimit": None}, PLAIN),
        (WINDOW | {"VOILUTFunction": ""}, [0, 0, 0.5, 1, 1]),
        (WINDOW | {"VOILUTFunction": "SIGMOID"}, [0, 0.105, 0.5, 0.895, 1]),
        (
            {"SharedFunctionalGroupsSequence": items(FrameVOILUTSequence=items(**WINDOW))},
            [0, 0, 0.5, 1, 1],
        ),
        ({"VOILUTSequence": lookup_table(0, SQUARES, 8, "<u2")}, SQUARED),
        ({"VOILUTSequence": lookup_table(0, SQUARES, 8, "u1")}, SQUARED),
        ({"VOILUTSequence": lookup_table(0, SQUARES, 9)}, SQUARED),
        ({"ModalityLUTSequence": lookup_table(0, SQUARES, 12)}, SQUARED),
        ({"PresentationLUTSequence": lookup_table(0, SQUARES, 10)}, SQUARED),
        (
            {"photometric": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
            [1, 0.75, 0.5, 0.25, 0],
        ),
        ({"WindowCenter": [2000, 9], "WindowWidth": [2000, 9]}, [0, 0, 0.5, 1, 1]),
        (
            {"RescaleSlope": 2, "RescaleIntercept": 0, "WindowCenter": 2000, "WindowWidth": 4000},
            [0, 0.5, 1, 1, 1],
        ),
        (
            {
                "RescaleSlope": 1,
                "RescaleIntercept": 0,
                "VOILUTSequence": lookup_table(1999, [0, 100, 1000]),
            },
            [0, 0, 0.1, 1, 1],
        ),
        ({"PixelPaddingValue": 4000}, [0, 1 / 3, 2 / 3, 1, 0]),
    ],
)
def test_dicom_is_read_as_a_viewer_shows_it(tmp_path, tags, expected):
    pixels = read_mammogram(write_dicom(tmp_path / "no-suffix", **tags)).pixels
    assert pixels.ravel()[:5] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=12)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEG2000Lossless, partial(imagecodecs.jpeg2k_encode, codecformat="j2k")),
        (uid.HTJ2KLossless, imagecodecs.htj2k_encode),
    ],
)
def test_compressed_dicom_needs_no_further_package(tmp_path, syntax, encode):
    pixels = np.tile(STORED, (20, 20))
    data = dcmread(write_dicom(path := tmp_path / "a.dcm", pixels))
    data.file_meta.TransferSyntaxUID = syntax
    data.PixelData = encapsulate([bytes(encode(pixels))])
    data.save_as(path)
    assert read_mammogram(path).pixels == pytest.approx(pixels / 4000)
    data.PixelData = encapsulate([b"not an image"])
    data.save_as(path)
    with pytest.raises(InputError, match=r"a\.dcm"):
        read_mammogram(path)


def test_a_raw_image_gives_the_density_that_its_x_rays_met(tmp_path):
    passed = np.array([[4000, 2000, 1000], [500, 250, 250]], np.uint16)
    tags = {"PresentationIntentType": "FOR PROCESSING", "PixelIntensityRelationship": "LIN"}
    read = read_mammogram(write_dicom(tmp_path / "a.dcm", passed, "MONOCHROME1", **tags))
    assert read.pixels.ravel()[:5] == pytest.approx(PLAIN, abs=1e-5)


def test_dicom_without_its_preamble_is_read(tmp_path):
    data = dcmread(write_dicom(path := tmp_path / "a.dcm"))
    del data.file_meta
    data.preamble = None
    data.save_as(path, implicit_vr=True, little_endian=True)
    assert read_mammogram(path).pixels == pytest.approx(STORED / 4000)


MAGNIFIED = {"ImagerPixelSpacing": [0.18, 0.18], "EstimatedRadiographicMagnificationFactor": 1.8}
DISTANCES = {"DistanceSourceToDetector": 630, "DistanceSourceToPatient": 350}


@pytest.mark.parametrize(
    "tags",
    [
        MAGNIFIED | {"PixelSpacing": [0.18, 0.18]},
        MAGNIFIED | {"PixelSpacing": [0.1, 0.1]},
        MAGNIFIED | {"PixelSpacing": [0, 0]},
        DISTANCES | {"ImagerPixelSpacing": [0.18, 0.18]},
        {"ImagerPixelSpacing": [0.1, 0.1], "EstimatedRadiographicMagnificationFactor": 0},
        {"NominalScannedPixelSpacing": [0.1, 0.1]},
        {"PerFrameFunctionalGroupsSequence": items(PixelMeasuresSequence=items(PixelSpacing=0.1))},
    ],
)
def test_the_pixel_size_is_corrected_for_magnification_once(tmp_path, tags):
    read = read_mammogram(write_dicom(tmp_path / "a.dcm", **tags))
    assert read.pixel_mm == pytest.approx((0.1, 0.1))


def test_dicom_gives_its_side_view_and_pixel_size_in_the_breast(tmp_path):
    view = Dataset()
    view.CodeValue = "399368009"
    tags = {"ImagerPixelSpacing": [0.3, 0.15], "EstimatedRadiographicMagnificationFactor": 1.5}
    tags |= {"ImageLaterality": "R", "ViewCodeSequence": [view]}
    read = read_mammogram(write_dicom(tmp_path / "a.dcm", **tags))
    assert (read.side, read.view, read.pixel_mm) == ("R", "MLO", pytest.approx((0.1, 0.2)))


def test_dicom_pairs_breasts_by_its_own_sides_and_views(tmp_path):
    pixels = draw_breast(np.random.default_rng(0), []).astype(np.uint16)
    shots = {"a": ("L", "CC"), "b": ("R", "CC"), "c": ("L", "MLO")}
    for name, (side, view) in shots.items():
        tags = {"ImageLaterality": side, "ViewPosition": view, "PixelSpacing": [0.3, 0.3]}
        write_dicom(tmp_path / f"{name}.dcm", pixels, **tags)
    table = {"patient": ["p"] * 3, "image": list(shots), "x": [80] * 3, "y": [140] * 3}
    describe_marks(table, tmp_path).save(tmp_path / "out.csv")
    marks = cad.read_candidates(tmp_path / "out.csv")
    assert marks.stacked(("side", "view")).tolist() == list(map(list, shots.values()))
    assert np.isnan(marks.features).any(axis=1).tolist() == [False, False, True]
    assert marks.stacked(("nipple_x", "nipple_y"))[0] == pytest.approx([170, 140], abs=6)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
@pytest.mark.parametrize("pixels", [STORED, (STORED // 20).astype(np.uint8)], ids=["16", "8"])
def test_plain_files_keep_their_depth(tmp_path, suffix, pixels):
    Image.fromarray(pixels).save(path := tmp_path / f"a.{suffix}")
    assert read_mammogram(path).pixels == pytest.approx(STORED / 4000)


def test_a_truncated_dicom_and_tomosynthesis_are_refused_by_name(tmp_path):
    whole = write_dicom(tmp_path / "a.dcm").read_bytes()
    for length in (50, 140, 300, len(whole) - 4):
        (tmp_path / "cut.dcm").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"cut\.dcm"):
            read_mammogram(tmp_path / "cut.dcm")
    with pytest.raises(InputError, match="several frames"):
        read_mammogram(write_dicom(tmp_path / "b.dcm", np.stack([STORED, STORED])))


def test_an_image_is_found_by_its_name_and_never_by_a_guess(tmp_path):
    names = ["1.2.3.dcm", "p/CC.png", "q/CC.png", "205_6c_MG_R_CC_ANON.dcm", "1.2.3.xml"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    folder = ImageFolder(tmp_path)
    found = [folder.file_of(*asked) for asked in (["1.2.3"], ["p\\CC"], ["CC", "q"], ["205"])]
    assert found == [tmp_path / name for name in names[:4]]
    for image, message in (("CC", "could be any of"), ("r/CC.png", "no file"), ("1.2", "no file")):
        with pytest.raises(InputError, match=message):
            folder.file_of(image)


@pytest.mark.parametrize(("patient", "patients"), [("q", []), ("r", ["p", "r"])])
def test_a_missing_image_is_not_taken_from_another_patient(tmp_path, patient, patients):
    for name in ("p/CC.png", "p/XCCL.png", "q/CC.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    folder = ImageFolder(tmp_path, patients)
    with pytest.raises(InputError, match="another patient's"):
        folder.file_of("XCCL", patient)
    assert folder.file_of("p/XCCL", patient) == folder.file_of("XCCL", "p")

"""DICOM slides in the layouts that OpenSlide refuses."""

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from senolab.errors import InputError, Notice
from senolab.slides.slide import Slide

RGB = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
CORNERS = [(y, x) for y in (0, 32) for x in (0, 32, 64)]
ENCODERS = {
    uid.ExplicitVRLittleEndian: np.ndarray.tobytes,
    uid.JPEG2000Lossless: lambda tile: imagecodecs.jpeg2k_encode(
        tile, codecformat="j2k", mct=False
    ),
    uid.JPEGBaseline8Bit: lambda tile: imagecodecs.jpeg8_encode(tile, 100, subsampling="444"),
}


def items(**tags):
    (item := Dataset()).update(tags)
    return [item]


def write(path, planes, syntax=uid.ExplicitVRLittleEndian, **tags):
    tiles = [plane[y : y + 32, x : x + 32].copy() for plane in planes for y, x in CORNERS]
    frames = [bytes(ENCODERS[syntax](tile)) for tile in tiles]
    measures = items(PixelMeasuresSequence=items(PixelSpacing=[0.0005, 0.0005]))
    plain = {
        "SOPClassUID": uid.VLWholeSlideMicroscopyImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "SeriesInstanceUID": "2.25.1",
        "ImageType": ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
        "DimensionOrganizationType": "TILED_FULL",
        "PhotometricInterpretation": "YBR_FULL" if syntax == uid.JPEGBaseline8Bit else "RGB",
        "SharedFunctionalGroupsSequence": measures,
        "PixelData": encapsulate(frames) if syntax.is_encapsulated else b"".join(frames),
    }
    plain |= {"SamplesPerPixel": 3, "PlanarConfiguration": 0, "PixelRepresentation": 0}
    plain |= {"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "Rows": 32, "Columns": 32}
    plain |= {"TotalPixelMatrixColumns": 96, "TotalPixelMatrixRows": 64}
    plain |= {"TotalPixelMatrixFocalPlanes": len(planes), "NumberOfFrames": len(frames)}
    (data,) = items(**plain | tags)
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = syntax
    data.save_as(path, enforce_file_format=True)
    return path


def assert_first_plane(path, tolerance=0):
    with pytest.warns(Notice, match="2 focal planes"), Slide(path) as slide:
        assert (slide.mpp, slide.size_px) == (0.5, (96, 64))
        found = slide.read((10, -5, 100, 60), 90, 65).astype(int)
    expected = np.pad(RGB[:60, 10:], ((5, 0), (0, 4), (0, 0)), constant_values=255)
    np.testing.assert_allclose(found, expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize("syntax", ENCODERS)
def test_the_first_focal_plane_of_a_file(tmp_path, syntax):
    path = write(tmp_path / "a.dcm", [RGB, 255 - RGB], syntax)
    assert_first_plane(path, 5 if syntax == uid.JPEGBaseline8Bit else 0)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="damaged"):
        Slide(path)


def test_planes_in_files_of_their_own(tmp_path):
    for name, plane, z_um in (("a.dcm", 255 - RGB, 2), ("b.dcm", RGB, 1)):
        origin = items(ZOffsetInSlideCoordinateSystem=z_um)
        write(tmp_path / name, [plane], TotalPixelMatrixOriginSequence=origin)
    assert_first_plane(tmp_path / "a.dcm")


def test_frames_that_each_state_their_place(tmp_path):
    places = [
        items(
            RowPositionInTotalImagePixelMatrix=y + 1,
            ColumnPositionInTotalImagePixelMatrix=x + 1,
            ZOffsetInSlideCoordinateSystem=z_um,
        )
        for z_um in (2, 1)
        for y, x in CORNERS
    ]
    groups = [items(PlanePositionSlideSequence=place)[0] for place in places]
    tags = {"DimensionOrganizationType": "TILED_SPARSE", "PerFrameFunctionalGroupsSequence": groups}
    assert_first_plane(write(tmp_path / "a.dcm", [255 - RGB, RGB], **tags))


def test_the_imaged_volume_gives_the_resolution(tmp_path):
    tags = {"ImagedVolumeWidth": 0.048, "ImagedVolumeHeight": 0.032}
    with Slide(
        write(tmp_path / "a.dcm", [RGB], SharedFunctionalGroupsSequence=[], **tags)
    ) as slide:
        assert slide.mpp == 0.5


def test_fluorescence_is_not_called_damaged(tmp_path):
    tags = {"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2"}
    with pytest.raises(InputError, match="grey or fluorescent"):
        Slide(write(tmp_path / "a.dcm", [RGB[..., 0]], **tags))


def test_a_dicom_photograph_is_not_called_damaged(tmp_path):
    with pytest.raises(InputError, match="DICOM, but not a whole-slide image"):
        Slide(write(tmp_path / "a.dcm", [RGB], SOPClassUID=uid.VLMicroscopicImageStorage))

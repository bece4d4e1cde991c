"""A generated slide as a DICOM whole-slide image, so that the DICOM export can be tried."""

from pathlib import Path

import tifffile
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGBaseline8Bit, VLWholeSlideMicroscopyImageStorage, generate_uid

from senolab.store.files import replacing


def write_dicom_slide(path: Path, pyramid: Path, patient: str, mpp: float = 0.5) -> None:
    """Copy the finest level of a file from `write_pyramid`, with its JPEG tiles as they are."""
    content = pyramid.read_bytes()
    with tifffile.TiffFile(pyramid) as file:
        page = file.pages.first
        spans = zip(page.dataoffsets, page.databytecounts, strict=True)
        tiles = [content[start : start + size] for start, size in spans]

    def uid(of: str) -> str:
        return generate_uid(entropy_srcs=[patient, of])

    specimen = _item(
        SpecimenIdentifier=path.stem,
        SpecimenUID=uid(f"{path.stem} specimen"),
        IssuerOfTheSpecimenIdentifierSequence=[],
        SpecimenPreparationSequence=[],
    )
    measures = _item(PixelSpacing=[mpp / 1000] * 2, SliceThickness=0.004)
    origin = _item(XOffsetInSlideCoordinateSystem=20, YOffsetInSlideCoordinateSystem=40)
    slide = _item(
        ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
        SOPClassUID=VLWholeSlideMicroscopyImageStorage,
        SOPInstanceUID=uid(f"{path.stem} image"),
        StudyInstanceUID=uid("study"),
        SeriesInstanceUID=uid(f"{path.stem} series"),
        FrameOfReferenceUID=uid(f"{path.stem} glass"),
        PositionReferenceIndicator="SLIDE_CORNER",
        Modality="SM",
        PatientName="Generated^Patient",
        PatientID=patient,
        ContainerIdentifier=path.stem,
        IssuerOfTheContainerIdentifierSequence=[],
        ContainerTypeCodeSequence=[],
        SpecimenDescriptionSequence=[specimen],
        DimensionOrganizationType="TILED_FULL",
        SamplesPerPixel=3,
        PhotometricInterpretation="YBR_FULL_422",
        PlanarConfiguration=0,
        NumberOfFrames=len(tiles),
        Rows=page.tilelength,
        Columns=page.tilewidth,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        LossyImageCompression="01",
        LossyImageCompressionMethod="ISO_10918_1",
        LossyImageCompressionRatio=round(page.size / sum(map(len, tiles))),
        TotalPixelMatrixColumns=page.imagewidth,
        TotalPixelMatrixRows=page.imagelength,
        TotalPixelMatrixFocalPlanes=1,
        TotalPixelMatrixOriginSequence=[origin],
        ImageOrientationSlide=[0, -1, 0, -1, 0, 0],
        NumberOfOpticalPaths=1,
        OpticalPathSequence=[_item(OpticalPathIdentifier="1")],
        SharedFunctionalGroupsSequence=[_item(PixelMeasuresSequence=[measures])],
        PixelData=encapsulate(tiles),
    )
    slide.file_meta = FileMetaDataset()
    slide.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    with replacing(path) as draft:
        slide.save_as(draft, enforce_file_format=True)


def _item(**values: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset

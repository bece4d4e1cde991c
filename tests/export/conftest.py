import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, VLWholeSlideMicroscopyImageStorage

from senolab.cases.results.folder import Case, Run, SlideEntry, read_run
from senolab.cases.results.stored_map import write_slide_map
from senolab.cases.reviewed_case import ReviewedCase
from senolab.maps.slide_map import Role
from senolab.models.scores import Layer
from senolab.slides.readers.identity import slide_fingerprint

TESTS = Path(__file__).parents[1]
draw_map = runpy.run_path(str(TESTS / "maps/conftest.py"))["draw_map"]

SIZE_PX = (3072, 2048)
PIECE = [shapely.box(256, 256, 3071, 2047)]
SHAPES = [
    (shapely.box(512, 512, 2048, 1280), Layer.INVASIVE, 60),
    (shapely.box(2304, 1536, 2816, 1792), Layer.BENIGN, 80),
]
DEPOSIT = [(shapely.Point(1500, 1200).buffer(500), Layer.INVASIVE, 80)]
FINDINGS = {"bed_length_mm": 20, "bed_width_mm": 10, "in_situ_percent": 0, "positive_nodes": 0}


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def write_dicom_level(path, shrink):
    """One level of a slide at 1 µm/px that is dark on the tumour, and lies turned on its glass."""
    width, height = (side // shrink for side in SIZE_PX)
    rgb = np.full((height, width, 3), 240, np.uint8)
    left, top, right, bottom = (int(edge) // shrink for edge in SHAPES[0][0].bounds)
    rgb[top:bottom, left:right] = 60
    measures = item(PixelSpacing=[shrink / 1000] * 2, SliceThickness=0.004)
    origin = item(XOffsetInSlideCoordinateSystem=20, YOffsetInSlideCoordinateSystem=40)
    slide = item(
        SpecificCharacterSet="ISO_IR 100",
        ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"]
        if shrink == 1
        else ["DERIVED", "PRIMARY", "VOLUME", "RESAMPLED"],
        SOPClassUID=VLWholeSlideMicroscopyImageStorage,
        SOPInstanceUID=f"1.2.826.0.1.3680043.8.498.1.{shrink}",
        StudyInstanceUID="1.2.826.0.1.3680043.8.498.2",
        SeriesInstanceUID="1.2.826.0.1.3680043.8.498.3",
        FrameOfReferenceUID="1.2.826.0.1.3680043.8.498.4",
        PositionReferenceIndicator="SLIDE_CORNER",
        Modality="SM",
        PatientName="Müller^Zoë",
        PatientID="007",
        ContainerIdentifier="S1",
        IssuerOfTheContainerIdentifierSequence=[],
        ContainerTypeCodeSequence=[],
        SpecimenDescriptionSequence=[
            item(
                SpecimenIdentifier="S1",
                SpecimenUID="1.2.826.0.1.3680043.8.498.5",
                IssuerOfTheSpecimenIdentifierSequence=[],
                SpecimenPreparationSequence=[],
            )
        ],
        DimensionOrganizationType="TILED_FULL",
        SamplesPerPixel=3,
        PhotometricInterpretation="RGB",
        PlanarConfiguration=0,
        NumberOfFrames=width * height // 256**2,
        Rows=256,
        Columns=256,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        LossyImageCompression="00",
        TotalPixelMatrixColumns=width,
        TotalPixelMatrixRows=height,
        TotalPixelMatrixFocalPlanes=1,
        TotalPixelMatrixOriginSequence=[origin],
        ImageOrientationSlide=[0, -1, 0, -1, 0, 0],
        NumberOfOpticalPaths=1,
        OpticalPathSequence=[item(OpticalPathIdentifier="1")],
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[measures])],
        PixelData=rgb.reshape(height // 256, 256, -1, 256, 3).swapaxes(1, 2).tobytes(),
    )
    slide.file_meta = FileMetaDataset()
    slide.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    slide.save_as(path, enforce_file_format=True)
    return path


def record(folder, name, author="Ann", **asked):
    run = read_run(folder)
    case = ReviewedCase(run, next(case for case in run.cases if case.name == name))
    case.record({"author": author, "revision": case.result().revision, "basis": case.basis} | asked)


@pytest.fixture(scope="session")
def trial(tmp_path_factory):
    """Four cases. 007 is corrected and signed, and its bed is on a DICOM slide.

    `clear` was signed as free of the tumour that the model sees, and the others are not signed.
    """
    folder = tmp_path_factory.mktemp("trial")
    write_dicom_level(folder / "fine.dcm", 1)
    dicom = write_dicom_level(folder / "coarse.dcm", 4)
    tumour, empty = draw_map(PIECE, SHAPES), draw_map(PIECE, [], name="empty")
    facts = replace(tumour.slide, name=dicom.name, fingerprint=slide_fingerprint(dicom))
    on_dicom = replace(tumour, slide=replace(facts, vendor="dicom"), outline="bed.geojson")
    maps = {
        "007": [on_dicom, draw_map(PIECE, DEPOSIT, Role.NODE, "node")],
        "clear": [replace(tumour, outline="bed.geojson")],
        "=1+1": [tumour.in_proposed_bed],
        "Zoë": [empty.in_proposed_bed],
    }
    findings = {"007": FINDINGS | {"positive_nodes": 1}, "clear": FINDINGS}
    run = Run(folder / "results", [])
    for number, (name, slides) in enumerate(maps.items()):
        entries = [
            SlideEntry(f"slides/{number}-{n}", str(folder / one.slide.name), role=one.role)
            for n, one in enumerate(slides)
        ]
        for entry, one in zip(entries, slides, strict=True):
            write_slide_map(run.folder / entry.folder, one, "")
        columns = {"Site <b>№</b>": "@site\nCase: forged", "State": "0012"}
        given = findings.get(name, {"positive_nodes": 0})
        run.cases.append(Case(name, entries, given, columns=columns))
    run.carried = list(columns)
    run.save()
    record(run.folder, "007", kind="set", slide=0, field=(2, 2), percent=90)
    record(run.folder, "007", kind="undo", change=1)
    record(run.folder, "007", kind="set", slide=0, field=(2, 2), percent=10)
    record(run.folder, "007", kind="exclude", slide=0, field=(4, 3))
    record(run.folder, "007", "=Åsa^Berg\\", kind="sign-off")
    record(run.folder, "clear", kind="sign-off", no_tumour=True)
    return run.folder


@pytest.fixture
def trial_copy(trial, tmp_path):
    return Path(shutil.copytree(trial, tmp_path / "results"))


@pytest.fixture
def review():
    return record

"""The DICOM image that an export refers to, and where its pixels lie on the glass."""

import re
from dataclasses import dataclass
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom

from senolab.errors import InputError
from senolab.export.dicom.terms import uid_of
from senolab.slides.readers.identity import series_uid

_OF_THE_PIXELS = (
    *("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID", "Modality"),
    *("ImageType", "FrameOfReferenceUID", "PositionReferenceIndicator", "DimensionIndexSequence"),
    *("DimensionOrganizationType", "DimensionOrganizationSequence"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
)
_GROUPS_OF_THE_PIXELS = (0x0028, 0x0048)
_LONGEST_ID_BYTES = 64


@dataclass(frozen=True)
class SourceImage:
    """The header of the slide's finest level. `offset_px` leads from our pixels to its own."""

    header: pydicom.Dataset
    offset_px: tuple[int, int]

    @property
    def measures(self) -> pydicom.Dataset:
        return self.header.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]

    def on_glass_mm(self, points_px: np.ndarray) -> np.ndarray:
        """From (x, y), where (0, 0) is the first pixel's outer corner, to (X, Y, Z) in mm."""
        origin = self.header.TotalPixelMatrixOriginSequence[0]
        # DICOM gives X and Y in millimetres, but the Z offset in micrometres.
        z_mm = float(origin.get("ZOffsetInSlideCoordinateSystem") or 0) / 1000
        to_glass = hd.spatial.ImageToReferenceTransformer(
            image_position=(
                origin.XOffsetInSlideCoordinateSystem,
                origin.YOffsetInSlideCoordinateSystem,
                z_mm,
            ),
            image_orientation=self.header.ImageOrientationSlide,
            pixel_spacing=self.measures.PixelSpacing,
        )
        return to_glass(np.asarray(points_px, float) + self.offset_px)


def read_source(path: Path, offset_px: tuple[int, int], alias: str | None) -> SourceImage:
    """`path` may be any file of the series, such as its label or a coarse level.

    An `alias` takes the place of all that the header says of the patient and the specimen.
    """
    series = series_uid(path)
    headers = [
        pydicom.dcmread(other, stop_before_pixels=True)
        for other in sorted(path.parent.iterdir())
        if other.is_file() and series_uid(other) == series
    ]
    levels = [header for header in headers if "VOLUME" in header.get("ImageType", ())]
    if not levels:
        raise InputError(f"The series of {path} has lost its image. Put its files back.")
    finest: pydicom.Dataset = max(levels, key=lambda header: header.TotalPixelMatrixColumns)
    finest.decode()  # its names are copied into files with another character set
    if alias is not None:
        finest = _known_as(alias, finest)
    # These must be present but may be empty, and de-identification often removes them.
    for keyword in (
        *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
        *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
    ):
        if keyword not in finest:
            setattr(finest, keyword, "")
    return SourceImage(finest, offset_px)


def _known_as(alias: str, header: pydicom.Dataset) -> pydicom.Dataset:
    """Only what is listed is kept, since a name can stand in almost any attribute."""
    kept = pydicom.Dataset()
    kept.file_meta = header.file_meta
    for element in header:
        if element.keyword in _OF_THE_PIXELS or element.tag.group in _GROUPS_OF_THE_PIXELS:
            kept.add(element)
    plain = re.sub(r"[\\\x00-\x1f]", " ", alias)
    if len(plain.encode()) > _LONGEST_ID_BYTES:  # cutting it could join two cases
        plain = uid_of(alias)
    specimen = pydicom.Dataset()
    kept.PatientID = kept.ContainerIdentifier = specimen.SpecimenIdentifier = plain
    specimen.SpecimenUID = uid_of(header.SeriesInstanceUID, "specimen")
    specimen.IssuerOfTheSpecimenIdentifierSequence, specimen.SpecimenPreparationSequence = [], []
    kept.IssuerOfTheContainerIdentifierSequence, kept.ContainerTypeCodeSequence = [], []
    kept.SpecimenDescriptionSequence = [specimen]
    return kept

"""A DICOM mammogram's pixels as a viewer shows them, and what its header says."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.misc import is_dicom

from senolab.errors import InputError
from senolab.images.pictures import DECODING_ERRORS, MAX_IMAGE_PX, too_many_pixels
from senolab.mammograms.display import first_number, shown_greys

_DECODERS = {
    uid.JPEGExtended12Bit: "jpeg8_decode",
    uid.JPEGLossless: "jpeg8_decode",
    uid.JPEGLosslessSV1: "jpeg8_decode",
    uid.JPEGLSLossless: "jpegls_decode",
    uid.JPEGLSNearLossless: "jpegls_decode",
    uid.HTJ2K: "jpeg2k_decode",
    uid.HTJ2KLossless: "jpeg2k_decode",
    uid.HTJ2KLosslessRPCL: "jpeg2k_decode",
}
"""Functions of imagecodecs, for the compressions that pydicom would need more packages for."""
_GROUPS = (
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameVOILUTSequence",
    "FrameAnatomySequence",
)
_VIEW_CODES = {"399162004": "CC", "R-10242": "CC", "399368009": "MLO", "R-10226": "MLO"}


@dataclass(frozen=True)
class Header:
    """`pixel_mm` is a pixel's width and height. What a file does not say is None or blank."""

    pixel_mm: tuple[float, float] | None = None
    side: str = ""
    view: str = ""


def is_dicom_file(path: Path) -> bool:
    return path.suffix.lower() in (".dcm", ".dicom") or is_dicom(path)


def read_header(path: Path) -> Header:
    with _decoding(path):
        data = _read(path, stop_before_pixels=True)
        sides = (data.get(f"{scope}Laterality") for scope in ("Image", "Frame", ""))
        side = str(next(filter(None, sides), "")).upper()
        codes = [str(item.get("CodeValue")) for item in data.get("ViewCodeSequence") or []]
        view = data.get("ViewPosition") or _VIEW_CODES.get(codes[0] if codes else "", "")
        return Header(_pixel_mm(data), side if side in ("L", "R") else "", str(view).upper())


def _read(path: Path, stop_before_pixels: bool = False) -> pydicom.Dataset:
    # Older archives leave out the preamble and the file's own header.
    data = pydicom.dcmread(path, stop_before_pixels=stop_before_pixels, force=True)
    if "SOPClassUID" not in data and "Rows" not in data:
        raise InvalidDicomError
    if "TransferSyntaxUID" not in data.file_meta:
        is_implicit = data.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        data.file_meta.TransferSyntaxUID = syntax
    # A synthetic 2D view keeps these tags in groups, as the tomosynthesis that it comes from does.
    for scope in ("Shared", "PerFrame"):
        for groups in (data.get(f"{scope}FunctionalGroupsSequence") or [])[:1]:
            for keyword in _GROUPS:
                for group in (groups.get(keyword) or [])[:1]:
                    data.update(group)
    return data


def _pixel_mm(data: pydicom.Dataset) -> tuple[float, float] | None:
    """The size in the breast. A PixelSpacing that repeats the imager's is not yet that (10.7.1)."""
    stated, imager = _spacing(data, "PixelSpacing"), _spacing(data, "ImagerPixelSpacing")
    if stated and (stated != imager or data.get("PixelSpacingCalibrationType")):
        return stated
    if not (at_detector := imager or _spacing(data, "NominalScannedPixelSpacing")):
        return None
    factor = first_number(data, "EstimatedRadiographicMagnificationFactor")
    if not factor and (to_patient := first_number(data, "DistanceSourceToPatient")):
        factor = first_number(data, "DistanceSourceToDetector") / to_patient
    return at_detector[0] / max(1, factor), at_detector[1] / max(1, factor)


def _spacing(data: pydicom.Dataset, keyword: str) -> tuple[float, float] | None:
    """Width and height, which DICOM gives the other way round."""
    if not first_number(data, keyword):
        return None
    height, width = np.broadcast_to(np.array(data.get(keyword), float), 2).round(5).tolist()
    return width, height


def read_dicom_pixels(path: Path) -> np.ndarray:
    """The pixels as a viewer shows them, on any scale, with dense tissue bright."""
    with _decoding(path):
        data = _read(path)
        _check_is_mammogram(path, data)
        stored = _stored_values(path, data)
        if stored.dtype.itemsize > 2:
            raise InputError(f"{path} has {stored.dtype} pixels. Export it with 16 bits.")
        # Transforming the values that can occur costs far less than transforming every pixel.
        lowest = int(stored.min())
        values = np.arange(lowest, int(stored.max()) + 1, dtype=float)
        shown = shown_greys(values, data).astype(np.float32)
        if (padding := data.get("PixelPaddingValue")) is not None:
            limit = data.get("PixelPaddingRangeLimit")
            ends = padding, padding if limit is None else limit
            shown[(values >= min(ends)) & (values <= max(ends))] = shown.min()
        return shown[stored.astype(np.int32) - lowest]


def _stored_values(path: Path, data: pydicom.Dataset) -> np.ndarray:
    syntax = data.file_meta.TransferSyntaxUID
    try:
        if syntax not in _DECODERS or data.PixelRepresentation:  # mammograms are unsigned
            return data.pixel_array
        stored = np.empty((data.Rows, data.Columns), f"uint{data.BitsAllocated}")
        frame = get_frame(data.PixelData, 0, number_of_frames=1)
        return getattr(imagecodecs, _DECODERS[syntax])(frame, out=stored)
    except RuntimeError as error:
        raise InputError(
            f"{path} could not be decoded from {syntax.name}. Export it again, uncompressed."
        ) from error


def _check_is_mammogram(path: Path, data: pydicom.Dataset) -> None:
    if "PixelData" not in data:
        raise InputError(f"{path} holds no pixels. Give the image's own file, or copy it again.")
    if int(data.get("NumberOfFrames") or 1) > 1:
        raise InputError(f"{path} has several frames, as tomosynthesis has. Give a 2D mammogram.")
    if not str(data.PhotometricInterpretation).startswith("MONOCHROME"):
        raise InputError(f"{path} is in colour. Give the mammogram itself, not a screen's copy.")
    if data.Rows * data.Columns > MAX_IMAGE_PX:
        raise too_many_pixels(path)


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*DECODING_ERRORS, AttributeError, BytesLengthException, InvalidDicomError) as error:
        raise InputError(
            f"{path} is truncated, damaged or not DICOM. Copy or export it again."
        ) from error

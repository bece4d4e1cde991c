"""Choosing the reader for a slide's file: OpenSlide, tifffile or Pillow."""

from pathlib import Path

import openslide
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from senolab.errors import InputError
from senolab.slides.plain_image import PlainImage
from senolab.slides.scanner_file import GENERIC_TIFF, PLAIN_TIFFS, ScannerFile
from senolab.slides.source import Source, damaged
from senolab.slides.tiff_slide import TiffSlide
from senolab.store.files import cannot_read
from senolab.store.images import DECODING_ERRORS
from senolab.store.tiff_metadata import recorded_mpp
from senolab.store.tiff_picture import needs_libtiff, note_stack
from senolab.store.tiff_series import check_for_other_scans, is_tiff, main_series, open_tiff

_OTHER_FORMATS = {
    ".vsi": "Olympus VSI",
    ".ets": "Olympus VSI",
    ".isyntax": "Philips iSyntax",
    ".i2syntax": "Philips iSyntax",
    ".lif": "Leica LIF",
    ".nd2": "Nikon ND2",
}
_OPENSLIDE_CODECS = (
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.JPEG,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.ZSTD,
)
_APERIO_CODECS = (COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB)
_OPENSLIDE_COLOURS = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)


def open_source(path: Path) -> Source:
    try:
        starts_as_tiff = is_tiff(path)
    except OSError as error:
        raise cannot_read(path, error) from error
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor is not None and vendor not in PLAIN_TIFFS:
        return ScannerFile(path)
    _refuse_other_formats(path)
    if not starts_as_tiff:
        return PlainImage(path)
    try:
        return _open_tiff(path, vendor)
    except InputError:
        raise
    except DECODING_ERRORS as error:
        raise damaged(path, error) from error


def _refuse_other_formats(path: Path) -> None:
    """A VSI or MIRAX file by itself is a small overview, which would pass for the slide."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"{path} is in the format {_OTHER_FORMATS[suffix]}, which is not supported. Convert it "
            "to OME-TIFF with the scanner's software, QuPath, or bioformats2raw and raw2ometiff."
        )
    if suffix == ".mrxs":
        raise InputError(
            f"{path} needs its folder {path.stem} beside it, with Slidedat.ini and the .dat files. "
            "Copy them together, under the same name."
        )


def _open_tiff(path: Path, vendor: str | None) -> Source:
    if vendor == "aperio":
        with tifffile.TiffFile(path) as file:
            if _suits_openslide(file.pages.first, _OPENSLIDE_CODECS + _APERIO_CODECS):
                return ScannerFile(path)
    with open_tiff(path) as file:
        main = main_series(file)
        check_for_other_scans(path, file, main)
        page = main.keyframe
        is_first = page.offset == file.pages.first.offset
        is_generic = vendor == GENERIC_TIFF and not file.is_ome and not file.is_imagej
        if is_generic and is_first and _suits_openslide(page, _OPENSLIDE_CODECS):
            scanner_file = ScannerFile(path)
            if not all(scanner_file.mpp):
                scanner_file.mpp = recorded_mpp(main)
            if not scanner_file.has_rescaled_levels or needs_libtiff(page):
                note_stack(path, len(main))
                return scanner_file
            scanner_file.close()
        if needs_libtiff(page):
            note_stack(path, len(main))
            image = PlainImage(path, page.index)
            image.mpp = recorded_mpp(main)
            return image
        return TiffSlide(path, file, main)


def _suits_openslide(page: tifffile.TiffPage, codecs: tuple[COMPRESSION, ...]) -> bool:
    """It shows 12 bits as nearly black, turns each tile by itself, and does not see SubIFDs."""
    return (
        page.compression in codecs
        and page.photometric in _OPENSLIDE_COLOURS
        and (page.bitspersample, page.sampleformat, page.planarconfig) == (8, 1, 1)
        and all(page.extrasamples)
        and page.tags.valueof("Orientation", 1) == 1
        and not page.subifds
    )

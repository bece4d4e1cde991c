"""Which of a TIFF's pages are the picture, and which are its label, thumbnail or coarse levels."""

import logging
import math
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tifffile
from tifffile import TiffPageSeries

from senolab.errors import InputError, name_some, notify
from senolab.images.tiff.metadata import is_plausible, recorded_mpp

_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_SIDE_PICTURE = "(label|macro|overview|thumbnail|preview)"
_DESCRIPTION = 270
_COARSEST_SCAN_MPP = 10
_LEAST_SHARE_OF_A_SCAN = 0.1
_LARGEST_COPY = 0.6

# Without a handler, Python prints tifffile's own complaints beside our message.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in _SIGNATURES


@contextmanager
def open_tiff(path: Path) -> Iterator[tifffile.TiffFile]:
    # tifffile tells Aperio's pages apart by their order, which editing a file can change.
    with tifffile.TiffFile(path, is_svs=False) as file:
        if not file.series or _is_cut_short(path, file):
            raise ValueError("its pages go past its end")
        yield file


def _is_cut_short(path: Path, file: tifffile.TiffFile) -> bool:
    """tifffile passes over lost pages and tags. OME-XML is written last, and so is lost first."""
    first_tags = _directory(path, file, file.pages.first.offset)[0]
    has_lost_description = _DESCRIPTION in first_tags and _DESCRIPTION not in file.pages.first.tags
    next_offset = _directory(path, file, file.pages[-1].offset)[1]
    return has_lost_description or next_offset >= path.stat().st_size


def _directory(path: Path, file: tifffile.TiffFile, offset: int) -> tuple[list[int], int]:
    """The codes of the tags that a page lists with a value, and the next page's offset."""
    formats = ("Q", "HHQQ", "Q") if file.is_bigtiff else ("H", "HHII", "I")
    count, tag, link = (struct.Struct(file.byteorder + format) for format in formats)
    with path.open("rb") as content:
        content.seek(offset)
        tags = tag.iter_unpack(content.read(tag.size * count.unpack(content.read(count.size))[0]))
        next_offset = link.unpack(content.read(link.size).ljust(link.size, b"\0"))[0]
    return [code for code, _, length, _ in tags if length], next_offset


def main_series(file: tifffile.TiffFile) -> TiffPageSeries:
    """The largest picture that the file does not mark as a label or a reduced copy."""

    def rank(series: TiffPageSeries) -> tuple[bool, bool, bool, int]:
        is_scan = 0 < recorded_mpp(series)[0] < _COARSEST_SCAN_MPP
        return not _is_side_picture(series), not _is_reduced(series), is_scan, _area_px(series)

    return max(file.series, key=rank)


def coarser_series(file: tifffile.TiffFile, main: TiffPageSeries) -> list[TiffPageSeries]:
    """What may be the levels of the picture's pyramid, from the largest down."""
    found = list(main.levels[1:])
    for series in file.series:
        is_copy = _is_reduced(series) or _is_level(series, main)
        if is_copy and series is not main and not _is_side_picture(series):
            found += series.levels
    if len(main) == 1:
        # tifffile stacks pages of one size, which is what padding makes of the smallest levels.
        found = [single for series in found for single in _unstacked(series)]
    levels = [
        series
        for series in found
        if (series.keyframe.is_tiled or series.keyframe.is_subifd)
        and series.dtype == main.dtype
        and series.size // _area_px(series) == main.size // _area_px(main)
    ]
    return sorted(levels, key=_area_px, reverse=True)


def _unstacked(series: TiffPageSeries) -> list[TiffPageSeries]:
    if len(series) == 1:
        return [series]
    return [TiffPageSeries([page.aspage()]) for page in series if page is not None]


def check_for_other_scans(path: Path, file: tifffile.TiffFile, main: TiffPageSeries) -> None:
    if _is_aperio(main):  # it holds one scan, and a thumbnail that repeats its resolution
        return
    others = [
        series
        for series in file.series
        if series is not main
        and not (_is_side_picture(series) or _is_reduced(series) or _is_level(series, main))
    ]
    if scans := [series for series in others if _is_a_scan(series, main)]:
        raise InputError(
            f"{path} holds {len(scans) + 1} scans. Save each as a file of its own, as with "
            "`bfconvert -series 0`."
        )
    doubtful = [series for series in others if recorded_mpp(series)[0] < _COARSEST_SCAN_MPP]
    if not file.is_ome:
        doubtful = [
            series
            for series in others
            if recorded_mpp(series) == recorded_mpp(main)
            and _area_px(series) >= _LEAST_SHARE_OF_A_SCAN * _area_px(main)
        ]
    if doubtful:
        notify(
            f"{path.name}: the picture of {_spelled_size(main)} is used, and "
            f"{name_some(map(_spelled_size, doubtful))} taken for a label or an overview."
        )


def _is_aperio(series: TiffPageSeries) -> bool:
    return series.keyframe.description.startswith("Aperio")


def _spelled_size(series: TiffPageSeries) -> str:
    return f"{series.keyframe.imagewidth} × {series.keyframe.imagelength} px"


def _is_a_scan(series: TiffPageSeries, main: TiffPageSeries) -> bool:
    """Whether a series is another scan. Outside OME, a smaller copy may repeat the resolution."""
    mpp, small, large = recorded_mpp(main), series.keyframe, main.keyframe
    is_as_fine = math.isclose(recorded_mpp(series)[0], mpp[0], rel_tol=0.3)
    share = max(small.imagewidth / large.imagewidth, small.imagelength / large.imagelength)
    if large.parent.is_ome:
        return is_as_fine and (mpp[0] > 0 or share > _LARGEST_COPY)
    return (
        is_as_fine
        and is_plausible(mpp)
        and share > _LARGEST_COPY
        and not _has_shape_of(series, main)
    )


def _has_shape_of(series: TiffPageSeries, main: TiffPageSeries) -> bool:
    small, large = series.keyframe, main.keyframe
    return abs(small.imagewidth / large.imagewidth * large.imagelength - small.imagelength) <= 2


def _is_level(series: TiffPageSeries, main: TiffPageSeries) -> bool:
    """A level that OME lists as an image must also cover the same width of glass, if it says.

    Other TIFFs often repeat the base's resolution in every level, so only their sizes count.
    """
    if _is_aperio(main):
        return series.keyframe.is_tiled
    if not _is_whole_fraction(series, main):
        return False
    if not main.keyframe.parent.is_ome:
        return True
    width_um = recorded_mpp(series)[0] * series.keyframe.imagewidth
    main_width_um = recorded_mpp(main)[0] * main.keyframe.imagewidth
    return not width_um or math.isclose(width_um, main_width_um, rel_tol=0.1)


def _is_whole_fraction(series: TiffPageSeries, main: TiffPageSeries) -> bool:
    small, large = series.keyframe, main.keyframe
    factor = round(large.imagewidth / small.imagewidth)
    return (
        factor > 1
        and abs(large.imagewidth / factor - small.imagewidth) <= 1
        and abs(large.imagelength / factor - small.imagelength) <= 1
    )


def _is_side_picture(series: TiffPageSeries) -> bool:
    is_named = re.search(rf"(^|- ){_SIDE_PICTURE}( image)?$", series.name, re.I)
    is_described = re.search(
        rf"^{_SIDE_PICTURE}\b(?! ?=)", series.keyframe.description, re.I | re.M
    )
    return bool(is_named or is_described)


def _is_reduced(series: TiffPageSeries) -> bool:
    return series.keyframe.is_reduced or series.keyframe.is_subifd


def _area_px(series: TiffPageSeries) -> int:
    return series.keyframe.imagewidth * series.keyframe.imagelength

"""From an outline's own coordinates to a slide's pixels."""

import math
from pathlib import Path

from shapely.affinity import affine_transform, scale, translate

from senolab.errors import InputError
from senolab.images.orientation import NO_TURN
from senolab.slides.geometry.shapes import Area
from senolab.slides.outlines.drawing import BedFrame, Drawing
from senolab.slides.slide import Slide

FRAME_WORDS = {
    BedFrame.SCAN: "from the corner of the scanned area",
    BedFrame.GLASS: "from the corner of the glass",
    BedFrame.STORED: "in the pixels as they are stored",
    BedFrame.SLIDE: "in the upright picture",
}
_SAME_MPP = 1.02
_LEAST_COPY_FACTOR = 1.4
"""Resolutions closer than this are those of two scans, and not of a scan and its copy."""
_PLAUSIBLE_COPY_MPP = (0.05, 64)
_ROUNDING_PX = 2


def frames_in_doubt(drawing: Drawing, slide: Slide) -> list[BedFrame]:
    """The frames that the outline may count in, the likeliest first."""
    if slide.turn != NO_TURN:
        return [BedFrame.SLIDE, BedFrame.STORED]
    if any(slide.scan_corner_px):
        return [BedFrame.GLASS, BedFrame.SCAN]
    if not any(slide.offset_px):
        return [BedFrame.SLIDE]
    if drawing.size_px == slide.size_px:
        return [BedFrame.SCAN]
    if drawing.size_px == slide.glass_size_px:
        return [BedFrame.GLASS]
    return [drawing.frame, BedFrame.GLASS if drawing.frame == BedFrame.SCAN else BedFrame.SCAN]


def reason_for_doubt(slide: Slide) -> str:
    if slide.turn != NO_TURN:
        return f"{slide.path.name} has an orientation tag, which not every viewer applies"
    x, y = slide.offset_px if any(slide.offset_px) else slide.scan_corner_px
    return f"the scanned area of {slide.path.name} has an offset of ({x}, {y}) px"


def in_slide_pixels(area: Area, frame: BedFrame, slide: Slide) -> Area:
    if frame == BedFrame.GLASS and any(slide.offset_px):
        return translate(area, -slide.offset_px[0], -slide.offset_px[1])
    if frame == BedFrame.SCAN and any(slide.scan_corner_px):
        return translate(area, *slide.scan_corner_px)
    if frame == BedFrame.STORED:
        if slide.turn.swaps_axes:
            area = affine_transform(area, [0, 1, 1, 0, 0, 0])
        across, down = (-1 if slide.turn.mirrors_x else 1), (-1 if slide.turn.mirrors_y else 1)
        return scale(area, across, down, origin=(slide.size_px[0] / 2, slide.size_px[1] / 2))
    return area


def from_micrometres(area: Area, path: Path, slide: Slide) -> Area:
    """Hamamatsu counts from the centre of the glass, which only its own slides can place."""
    if slide.centre_offset_um is None or not all(slide.recorded_mpp):
        raise InputError(
            f"{path} counts from the centre of the glass, which {slide.path.name} does not record. "
            "Give the NDPI or VMS slide that it was drawn on."
        )
    area = translate(area, -slide.centre_offset_um[0], -slide.centre_offset_um[1])
    area = scale(area, 1 / slide.recorded_mpp[0], 1 / slide.recorded_mpp[1], origin=(0, 0))
    return translate(area, slide.size_px[0] / 2, slide.size_px[1] / 2)


def at_slide_resolution(
    area: Area, drawing: Drawing, path: Path, slide: Slide
) -> tuple[Area, list[str]]:
    """Scale an outline that was drawn on a smaller or larger copy, and give the notes on that."""
    factor = _factor_by_mpp(drawing.mpp, slide)
    recorded = _describe(drawing.size_px, drawing.mpp)
    actual = _describe(slide.size_px if drawing.size_px else None, slide.mpp)
    records = f"{path.name} was drawn on an image of {recorded}, and {slide.path.name} has {actual}"
    remedy = f"If its record is wrong, give --bed-frame {BedFrame.SLIDE}."
    if drawing.size_px:
        by_size = _factor_by_size(drawing.size_px, slide)
        if by_size == 1:
            return area, [] if factor in (None, 1) else [f"{records}. Check the resolution."]
        is_copy = by_size is not None and (factor is None or _is_near(factor, by_size))
        factor = by_size
    elif factor in (None, 1):
        return area, []
    else:
        is_copy = not _is_near(factor, 1, within=_LEAST_COPY_FACTOR)
    if factor is None or not is_copy:
        raise InputError(
            f"{records}, so {path} seems to belong to another scan. Check that it was drawn on "
            f"this slide. {remedy}"
        )
    note = f"{records}, so it was scaled by {factor:.4g}. {remedy}"
    return scale(area, factor, factor, origin=(0, 0)), [note]


def _is_near(one: float, other: float, within: float = _SAME_MPP) -> bool:
    return other / within < one < other * within


def _factor_by_mpp(mpp: float | None, slide: Slide) -> float | None:
    """The scale from outline to slide. A viewer copies even a wrong record, so that gives 1."""
    lowest, highest = _PLAUSIBLE_COPY_MPP
    if mpp is None or not lowest <= mpp <= highest:
        return None
    is_same = any(_is_near(mpp, own) for own in (slide.mpp, *slide.recorded_mpp))
    return 1.0 if is_same else mpp / slide.mpp


def _factor_by_size(size_px: tuple[float, float], slide: Slide) -> float | None:
    """None where the image has another shape than the slide."""
    shapes = [slide.size_px, slide.glass_size_px]
    if slide.turn.swaps_axes:
        shapes.append((slide.size_px[1], slide.size_px[0]))
    if any(math.dist(size_px, shape) <= _ROUNDING_PX for shape in shapes):
        return 1.0
    for width, height in shapes:
        factor = max(width, height) / max(size_px)
        if factor > 0 and math.dist(size_px, (width / factor, height / factor)) <= _ROUNDING_PX:
            return factor
    return None


def _describe(size_px: tuple[float, float] | None, mpp: float | None) -> str:
    size = f"{size_px[0]:,.0f} × {size_px[1]:,.0f} px" if size_px else ""
    resolution = f"{mpp:.4g} µm/px" if mpp else ""
    return " at ".join(filter(None, [size, resolution]))

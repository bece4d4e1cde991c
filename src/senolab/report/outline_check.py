"""One page with each outline on its slide's thumbnail, to be checked by eye."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from senolab.report.page import picture_uri, write_page
from senolab.slides.geometry.shapes import Area, rings_of
from senolab.slides.slide import Slide
from senolab.store.files import PathLike

_LONGEST_PX = 384
_SAMPLES_A_SIDE, _SAMPLE_PX = 40, 32
_LINE, _FILL_OPACITY = (0, 110, 40), 45
_SMALLEST_SEEN_PX, _RING_RADIUS_PX = 8, 14


class CheckedOutline(NamedTuple):
    """A slide on the page. `picture` comes from `outline_picture`."""

    title: str
    picture: str | None
    notes: Sequence[str] = ()
    problem: str | None = None


def outline_picture(slide: Slide, area: Area) -> str:
    """The whole slide with an area of it outlined, as the data URI of a small JPEG."""
    scale = _LONGEST_PX / max(slide.size_px)
    size = max(1, round(slide.size_px[0] * scale)), max(1, round(slide.size_px[1] * scale))
    picture = Image.fromarray(_thumbnail(slide)).resize(size, Image.Resampling.BILINEAR)
    rings = [(ring * scale).ravel().tolist() for ring in rings_of(area.simplify(0.3 / scale))]
    inside = np.zeros((size[1], size[0]), bool)
    for ring in rings:
        enclosed = Image.new("1", size)
        ImageDraw.Draw(enclosed).polygon(ring, fill=1)
        inside ^= np.asarray(enclosed)
    picture.paste(_LINE, mask=Image.fromarray(inside * np.uint8(_FILL_OPACITY)))
    pen = ImageDraw.Draw(picture)
    for ring in rings:
        pen.line(ring, _LINE, width=2, joint="curve")
    if rings:
        left, top, right, bottom = (edge * scale for edge in area.bounds)
        if max(right - left, bottom - top) < _SMALLEST_SEEN_PX:
            pen.circle(((left + right) / 2, (top + bottom) / 2), _RING_RADIUS_PX, outline=_LINE)
    return picture_uri(np.asarray(picture), _LONGEST_PX)


def _thumbnail(slide: Slide) -> np.ndarray:
    """A large slide without coarse levels is sampled on a grid, and not read whole."""
    if slide.overview_is_quick(slide.box, _LONGEST_PX):
        return slide.overview(slide.box, _LONGEST_PX)
    width, height = slide.size_px
    columns, rows = (max(1, _SAMPLES_A_SIDE * side // max(width, height)) for side in slide.size_px)
    rgb = np.empty((rows, columns, 3), np.uint8)
    for row, column in np.ndindex(rows, columns):
        left, top = int((column + 0.5) * width / columns), int((row + 0.5) * height / rows)
        box = left, top, left + _SAMPLE_PX, top + _SAMPLE_PX
        rgb[row, column] = slide.read(box, _SAMPLE_PX, _SAMPLE_PX).mean(axis=(0, 1))
    return rgb


def write_outline_check(path: PathLike, slides: Sequence[CheckedOutline]) -> None:
    """Slides with a problem come first, and then those with a note."""
    checked = sorted(slides, key=lambda slide: (not slide.problem, not slide.notes))
    write_page(path, "outline_check.html", slides=checked)

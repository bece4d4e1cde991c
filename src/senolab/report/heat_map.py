"""A bed's heat map: as a figure over the tissue, and as a light drawing for case reports."""

import base64
import io
import math
from typing import Any

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnchoredText
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Curve
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from PIL import Image

from senolab.cases.corrections.corrected_slide import CorrectedSlide
from senolab.maps.cells import ClassGrid
from senolab.maps.slide_map import SlideMap
from senolab.report.field_map import LEGEND, class_picture
from senolab.report.page import CELLULARITY_COLOURS, new_figure, plain
from senolab.slides.geometry.shapes import Area, areal, rings_of
from senolab.slides.slide import Box, Slide

PLACES_SHOWN = 12
_BACKDROP_PX = 800
_PROPOSED = "#d00000"
_PLAIN_FILLS = {None: "#d0d4da", 0.0: "white"}


def palette() -> list[str]:
    """The colour of each whole percent, from 0 to 100."""
    colours = colormaps[CELLULARITY_COLOURS](np.linspace(0, 1, 101), bytes=True)
    return [f"#{red:02x}{green:02x}{blue:02x}" for red, green, blue, _ in colours]


def _view(bed: Area, size_px: tuple[int, int]) -> Box:
    """The bed with a margin."""
    left, top, right, bottom = (0, 0, *size_px) if bed.is_empty else bed.bounds
    margin = 0.1 * max(right - left, bottom - top)
    return left - margin, top - margin, right + margin, bottom + margin


def _scale_bar(view: Box, mpp: float) -> tuple[float, str]:
    """A round length of about a fifth of the view, in pixels and in words."""
    most_um = (view[2] - view[0]) * mpp / 4
    power = 10 ** math.floor(math.log10(most_um))
    length_um = max(step * power for step in (1, 2, 5) if step * power <= most_um)
    return length_um / mpp, f"{length_um / 1000:g} mm" if length_um >= 1000 else f"{length_um:g} µm"


def _grid(fields: np.ndarray, percent: np.ndarray, field_px: int) -> tuple[np.ndarray, Box]:
    """A value for each field of the bed's bounding box, and that box.

    Fields at 0 are left clear, so that a lone positive one stands out.
    """
    if not len(fields):
        return np.full((1, 1), np.nan), (0, 0, field_px, field_px)
    left, top = int(fields["column"].min()), int(fields["row"].min())
    right, bottom = int(fields["column"].max()) + 1, int(fields["row"].max()) + 1
    grid = np.full((bottom - top, right - left), np.nan)
    grid[fields["row"] - top, fields["column"] - left] = np.where(percent > 0, percent, np.nan)
    return grid, (left * field_px, top * field_px, right * field_px, bottom * field_px)


def _extent(box: Box) -> tuple[float, float, float, float]:
    return box[0], box[2], box[3], box[1]


def _slide_figure(result: SlideMap, slide: Slide, title: str) -> tuple[Figure, Axes]:
    """The scored part of the slide, with a scale bar."""
    view = _view(result.scored.bed, slide.size_px)
    tallness = float(np.clip((view[3] - view[1]) / (view[2] - view[0]), 0.4, 1.3))
    figure = new_figure(7.5, 0.8 + 6.4 * tallness)
    figure.set_layout_engine("compressed")
    axes = figure.add_subplot()
    axes.set_axis_off()
    if slide.overview_is_quick(view, _BACKDROP_PX):
        axes.imshow(slide.overview(view, _BACKDROP_PX), extent=_extent(view), interpolation="none")
    axes.set(xlim=(view[0], view[2]), ylim=(view[3], view[1]), aspect="equal", autoscale_on=False)
    length_px, label = _scale_bar(view, slide.mpp)
    thickness_px = (view[2] - view[0]) / 250
    axes.add_artist(
        AnchoredSizeBar(axes.transData, length_px, label, "lower left", size_vertical=thickness_px)
    )
    name = result.slide.name.encode("latin-1", "replace").decode("latin-1")  # what the font has
    axes.set_title(plain(f"{name[:50]}: {title}"), fontsize=11)
    if result.model.caveat:
        figure.supxlabel(plain(result.model.caveat), fontsize=8, wrap=True)
    return figure, axes


def _draw_edge(axes: Axes, area: Area, colour: str, width: float) -> PathPatch | None:
    # Matplotlib cuts a hole only where it runs against its outer edge.
    if not (rings := rings_of(shapely.orient_polygons(area))):
        return None
    edge = Curve.make_compound_path(*(Curve(ring, closed=True) for ring in rings))
    axes.add_artist(outline := PathPatch(edge, fill=False, edgecolor=colour, linewidth=width))
    return outline


def _draw_findings(axes: Axes, result: SlideMap) -> None:
    """The proposed bed with its diameters, and the numbered places to look."""
    if proposal := result.proposal:
        _draw_edge(axes, proposal.bed, _PROPOSED, 1.8)
        for line in (proposal.size.length_line, proposal.size.width_line):
            axes.plot(*np.transpose(line), color=_PROPOSED, linewidth=1, linestyle="--")
        label = "In situ alone" if proposal.is_in_situ_alone else "Proposed bed"
        text = f"{label}: {proposal.size}"
        axes.add_artist(AnchoredText(text, "upper left", prop={"color": _PROPOSED, "size": 9}))
    for number, place in enumerate(result.places[:PLACES_SHOWN], 1):
        colour = _PROPOSED if place.passes else "black"
        if place.passes:
            axes.plot(*np.transpose(place.line), color=colour, linewidth=1, linestyle="--")
        axes.plot(place.x_px, place.y_px, "o", color=colour, fillstyle="none", markersize=11)
        at = place.x_px, place.y_px
        axes.annotate(str(number), at, (7, 5), textcoords="offset points", color=colour, size=9)


def heat_map(result: SlideMap, slide: Slide) -> Figure:
    figure, axes = _slide_figure(result, slide, result.origin.heading.lower())
    scored = result.scored
    grid, box = _grid(scored.fields, scored.fields["percent"], scored.field_px)
    heat = axes.imshow(
        grid,
        CELLULARITY_COLOURS,
        vmin=0,
        vmax=100,
        alpha=0.8,
        extent=_extent(box),
        interpolation="nearest",
    )
    if outline := _draw_edge(axes, scored.bed, "black", 1 if result.outline else 0.4):
        heat.set_clip_path(outline)
    _draw_findings(axes, result)
    figure.colorbar(heat, ax=axes, shrink=0.7, label="Cellularity, % (fields at 0 are clear)")
    return figure


def class_map(result: SlideMap, slide: Slide) -> Figure:
    figure, axes = _slide_figure(result, slide, "kinds of epithelium")
    grid = ClassGrid.of(result.scored.fields, result.field_px)
    classes = axes.imshow(class_picture(grid.percent), extent=_extent(grid.box_px), alpha=0.85)
    if result.outline and (outline := _draw_edge(axes, result.bed, "black", 1)):
        classes.set_clip_path(outline)
    _draw_findings(axes, result)
    keys = [Patch(color=colour, label=name) for name, colour in LEGEND.items()]
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9, frameon=False)
    return figure


def heat_drawing(slide: CorrectedSlide) -> dict[str, Any]:
    """What a template needs to draw a corrected bed as SVG. The slide itself is not read."""
    facts, colours = slide.original.slide, palette()
    tissue = slide.original.scored.bed if slide.original.tissue else shapely.Polygon()
    view = _view(areal(slide.bed | tissue), facts.size_px)
    grid, box = _grid(slide.fields, slide.amounts["percent"], slide.original.field_px)
    pixels, buffer = colormaps[CELLULARITY_COLOURS](grid / 100, bytes=True), io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)

    def path(area: Area) -> str:
        rings = rings_of(area.simplify((view[2] - view[0]) / 2000, preserve_topology=False))
        return "".join(f"M{' '.join(f'{v:.0f}' for v in ring.ravel())}Z" for ring in rings)

    return {
        "view": view,
        "box": box,
        "image": "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode(),
        "bed": path(slide.bed),
        "tissue": path(tissue),
        "places": slide.standing_places[:PLACES_SHOWN],
        "regions": [
            (path(r.area), _PLAIN_FILLS.get(r.percent) or colours[round(r.percent or 0)])
            for r in slide.painting.regions
        ],
        "bar": _scale_bar(view, facts.mpp),
    }

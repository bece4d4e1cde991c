"""A slide's heat map, and its report with the densest fields as pictures."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from senolab.cases.results.folder import CLASS_MAP, HEAT_MAP, REPORT
from senolab.maps.field_pixels import read_field
from senolab.maps.fields import has_classes, most_suspicious
from senolab.maps.flags import SLIDE_FLAGS
from senolab.maps.foci import Place
from senolab.maps.pooling import format_percent
from senolab.maps.slide_map import Role, SlideMap
from senolab.models.scores import FLAGS
from senolab.report.field_map import LEGEND, class_overlay, overlay
from senolab.report.heat_map import PLACES_SHOWN, class_map, heat_map
from senolab.report.model_text import model_text
from senolab.report.page import picture_uri, write_figure, write_page
from senolab.slides.geometry.shapes import areal
from senolab.slides.geometry.tiling import CELLS, square, tile
from senolab.slides.slide import Slide

_DENSEST, _FLAGGED = 6, 4
_PICTURE_MPP = 256 / 384
_PLACE_UM, _PLACE_PX = 400, 480


def write_slide_report(folder: Path, result: SlideMap, slide: Slide, case_report: str = "") -> None:
    figures = {HEAT_MAP: heat_map} | ({CLASS_MAP: class_map} if has_classes(result.fields) else {})
    for name, draw in figures.items():
        write_figure(folder / name, draw(result, slide))
    pngs = [base64.b64encode((folder / name).read_bytes()).decode() for name in figures]
    fields = result.fields
    flagged = fields[fields["flags"] != b""]
    is_told_by_places = result.role == Role.NODE or (result.places and not result.tumour_detected)
    densest = fields[most_suspicious(fields)[: 0 if is_told_by_places else _DENSEST]]
    write_page(
        folder / REPORT,
        "slide.html",
        result=result,
        case_report=case_report,
        model=model_text(result.model),
        maps=[f"data:image/png;base64,{png}" for png in pngs],
        legend=LEGEND if has_classes(fields) else {},
        places=[(place, _place_picture(place, slide)) for place in result.places[:PLACES_SHOWN]],
        notices=[*(SLIDE_FLAGS[flag] for flag in result.slide_flags), *result.notes],
        cellularity=format_percent(result.cellularity_percent),
        meanings=FLAGS,
        densest=[_picture(record, result, slide, with_map=True) for record in densest],
        flagged=[
            _picture(record, result, slide, with_map=False)
            for record in flagged[most_suspicious(flagged)[:_FLAGGED]]
        ],
    )


def _place_picture(place: Place, slide: Slide) -> str:
    reach = round(_PLACE_UM / 2 / slide.mpp)
    box = place.x_px - reach, place.y_px - reach, place.x_px + reach, place.y_px + reach
    return picture_uri(slide.read(box, _PLACE_PX, _PLACE_PX), _PLACE_PX)


def _picture(record: np.void, result: SlideMap, slide: Slide, with_map: bool) -> dict[str, Any]:
    column, row, side = int(record["column"]), int(record["row"]), result.field_px
    rgb = read_field(slide, column, row, side, _PICTURE_MPP)
    has_map = with_map and record["map_mean"] > 0 and record["percent"] > 0
    pictures = [rgb]
    if has_map and has_classes(result.fields):
        pictures.append(class_overlay(rgb, record["class_maps"]))
    elif has_map:
        pictures.append(overlay(rgb, record["map_percent"].astype(float)))
    inside = tile(areal(result.bed & square(column, row, side)), side).inside(0)
    if inside is not None:
        zoom = len(rgb) // CELLS
        faded = 0.7 * (1 - inside).repeat(zoom, 0).repeat(zoom, 1)[..., None]
        pictures = [(p * (1 - faded) + 255 * faded).astype(np.uint8) for p in pictures]
    return {
        "pictures": [picture_uri(picture) for picture in pictures],
        "x": column * side,
        "y": row * side,
        "record": record,
        "flags": record["flags"].decode().replace(";", ", "),
    }

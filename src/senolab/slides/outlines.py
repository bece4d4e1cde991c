"""From a file of outlines to one tumour bed on a slide."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import shapely
from shapely.affinity import translate

from senolab.errors import InputError, name_some
from senolab.slides.outline_json import parse_geojson
from senolab.slides.outline_xml import parse_xml
from senolab.slides.shapes import MAX_VERTICES, Area, Outline, areal, united
from senolab.store.files import PathLike, read_text

MAX_OUTLINE_MB = 50
MAX_SHARE_OFF_SLIDE = 0.1
EVERY_CLASS = "all"
_NO_CLASS = "unclassified"


@dataclass(frozen=True)
class Bed:
    """An area, the name of the file that outlines it, and what to know about how that was read."""

    area: Area
    outline: str | None = None
    notes: tuple[str, ...] = ()


def read_outline(path: PathLike, classes: Sequence[str] = ()) -> Area:
    """The area outlined in a file, in its own pixels. `classes` chooses by class or by name."""
    return _read(Path(path), classes, [])[0]


def read_bed(
    path: PathLike, classes: Sequence[str], size_px: tuple[int, int], offset_px: tuple[int, int]
) -> Bed:
    """The outlined area in slide pixels, on a slide of this size and bounds offset."""
    path, notes = Path(path), list[str]()
    bed, is_xml = _read(path, classes, notes)
    if is_xml and any(offset_px):
        bed = translate(bed, -offset_px[0], -offset_px[1])
        notes.append(
            f"{path.name} was taken to count from the corner of the glass, as OpenSlide does, and "
            "not from that of the scanned area. Check the outline on the heat map."
        )
    slide = shapely.box(0, 0, *size_px)
    if slide.covers(bed):
        return Bed(bed, path.name, tuple(notes))
    on_slide = areal(bed & slide)
    share_off = 1 - on_slide.area / bed.area
    if share_off > MAX_SHARE_OFF_SLIDE:
        left, top, right, bottom = bed.bounds
        raise InputError(
            f"{share_off:.0%} of the outline in {path} lies off the slide: it spans x {left:,.0f} "
            f"to {right:,.0f} and y {top:,.0f} to {bottom:,.0f}, and the slide has "
            f"{size_px[0]:,} × {size_px[1]:,} px. Check that it was drawn on this slide."
        )
    if share_off > 0.001:
        notes.append(f"{share_off:.1%} of {path.name} lies off the slide and was left out.")
    return Bed(on_slide, path.name, tuple(notes))


def _read(path: Path, classes: Sequence[str], notes: list[str]) -> tuple[Area, bool]:
    text = read_text(path, MAX_OUTLINE_MB).strip(" \t\r\n\ufeff\x1a")
    is_xml = text.startswith("<")
    try:
        if not text.startswith(("<", "[", "{")):
            raise ValueError("it is neither GeoJSON nor XML")
        outlines = parse_xml(text) if is_xml else parse_geojson(text)
        if sum(shapely.get_num_coordinates(o.area) for o in outlines) > MAX_VERTICES:
            raise ValueError(f"it has over {MAX_VERTICES:,} vertices, the limit")
    except (ValueError, shapely.errors.GEOSException) as error:
        raise InputError(
            f"Cannot read the outlines in {path}: {error}. Export the bed's annotations again "
            "from QuPath (GeoJSON, uncompressed), ASAP, ImageScope or Sedeen (XML)."
        ) from error
    drawn = [outline for outline in outlines if outline.area.area >= 1]
    if not drawn:
        raise InputError(
            f"{path} has no outline with an area. Points, lines and detections do not count: "
            "draw the bed as a closed annotation."
        )
    if len(drawn) < len(outlines) and not classes:
        notes.append(f"{path.name}: points and lines ({len(outlines) - len(drawn)}) are not used.")
    chosen = _choose(path, drawn, classes)
    if not classes and len(names := sorted({outline.name for outline in chosen} - {""})) > 1:
        notes.append(
            f"{path.name}: the outlines {name_some(map(repr, names))} were taken together as the "
            "bed. Choose among them with --bed-class."
        )
    return united([outline.area for outline in chosen]), is_xml


def _labels(outline: Outline) -> set[str]:
    labels = (outline.group or _NO_CLASS, outline.name, EVERY_CLASS)
    return {label.strip().casefold() for label in labels}


def _choose(path: Path, drawn: list[Outline], classes: Sequence[str]) -> list[Outline]:
    groups = sorted({outline.group or _NO_CLASS for outline in drawn})
    names = sorted({outline.name for outline in drawn} - {""})
    on_offer = f"Its classes are {name_some(map(repr, groups), 12)}"
    on_offer += f", and its names {name_some(map(repr, names), 8)}." if names else "."
    if not classes:
        if len(groups) > 1:
            raise InputError(
                f"{path} holds several classes of outline. {on_offer} Say which is the bed with "
                f"--bed-class NAME, or take them together with --bed-class {EVERY_CLASS}."
            )
        return drawn
    wanted = {name.strip().casefold(): name for name in classes}
    present = set().union(*map(_labels, drawn))
    if absent := [name for key, name in wanted.items() if key not in present]:
        raise InputError(f"{path} has no outline of the class or name {absent[0]!r}. {on_offer}")
    return [outline for outline in drawn if _labels(outline) & wanted.keys()]

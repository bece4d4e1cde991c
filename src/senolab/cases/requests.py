"""Checking a change that the page asks for, before it is kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import shapely

from senolab.cases.changes import Action, DrawBed, OnSlide
from senolab.cases.corrected_slide import CorrectedSlide
from senolab.cases.readers import tidy_name
from senolab.cases.survey import confirmed
from senolab.cases.typed_text import with_clean_text
from senolab.cases.wording import in_words
from senolab.errors import InputError
from senolab.maps.foci import Focus
from senolab.maps.slide_map import Role

_LEAST_COUNTED = 0.1


class Conflict(InputError):
    """The case was changed elsewhere since the page last showed it."""

    def __str__(self) -> str:
        return (
            "This case was changed in another tab or by a new run, and is now shown as it stands. "
            "Your last change was not saved: make it again if it still holds."
        )


@dataclass(frozen=True)
class Sender:
    """Who asks, the `revision` and `basis` that she saw, and the slide's number in the case."""

    revision: int | None = None
    basis: str | None = None
    author: str = ""
    slide: int | None = None
    request: str = ""

    @property
    def name(self) -> str:
        return tidy_name(self.author)


def read_sender(asked: Mapping[str, object]) -> Sender:
    return _converted(asked, Sender)


def read_action(asked: Mapping[str, object], slide_key: str) -> Action:
    return _converted(with_clean_text(asked) | {"slide": slide_key}, Action)


def _converted(asked: Mapping[str, object], kind: object) -> Any:
    try:
        return msgspec.convert(asked, kind)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, InputError):
            raise InputError(in_words(str(error.__cause__))) from None
        raise InputError(f"That is not a change that senolab knows ({error}).") from error


def check_drawing(action: OnSlide, slide: CorrectedSlide) -> None:
    try:
        drawn = action.area(slide.original.field_px)
        if drawn.area < 1:
            raise ValueError("it has no area")
    except ValueError as error:
        raise InputError(f"That outline cannot be used: {error}. Draw it again.") from error
    is_node = slide.role == Role.NODE and not slide.bed.is_empty
    if is_node and isinstance(action, DrawBed) and action.mode == "replace":
        raise InputError(
            "A lymph node has no bed. To mark a deposit, give the region a cellularity."
        )
    if isinstance(action, DrawBed) and action.mode != "remove":
        if (drawn & slide.original.slide.area).area < 1:
            raise InputError("That outline lies off the slide. Draw it again.")
    elif (drawn & slide.bed).area < 1:
        where = "the node's tissue" if is_node else "the bed"
        raise InputError(f"That lies outside {where}, and so does not count. Add it to {where}.")


def check_call(call: str, focus: Focus, after: CorrectedSlide) -> None:
    """Refuse to confirm tumour that would still not count, since her own entries hold."""
    if call == "benign" or (after.role == Role.BED and not confirmed(focus, call).is_invasive):
        return
    if after.role == Role.BED and after.overall_percent == 0:
        raise InputError("This slide's overall cellularity is set to 0%. Clear that first.")
    counted = [after.uncovered, *(region.area for region in after.regions if region.percent)]
    share = shapely.area(shapely.intersection(counted, focus.hull)).sum() / focus.hull.area
    if share < _LEAST_COUNTED and not shapely.intersects_xy(counted, *focus.centre_px).any():
        raise InputError(
            "This focus would not count: it lies outside the bed as you drew it, or in a region "
            "that is excluded or at 0%. Change that first."
        )

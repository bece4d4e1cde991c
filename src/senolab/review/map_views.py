"""The specimen's map as the JSON that the page shows, and the pictures that go with it."""

from pathlib import Path, PureWindowsPath

import msgspec

from senolab.cases.log.changes import ScalePhoto
from senolab.cases.reviewed_case import ReviewedCase
from senolab.cases.specimen.case_bed import Specimen
from senolab.cases.specimen.first_guess import guess_places
from senolab.cases.specimen.pieces import Piece
from senolab.errors import InputError
from senolab.maps.placement import Placement
from senolab.report.specimen_map import draw_bed, draw_piece
from senolab.review.slide_views import Json


def specimen_map(case: ReviewedCase) -> Json:
    specimen = case.specimen()
    names = dict.fromkeys(piece.slice for piece in specimen.pieces)
    slices = [_slice(name, specimen, case) for name in names]
    return {"revision": case.result().revision, "slices": msgspec.to_builtins(slices)}


def _slice(name: str, specimen: Specimen, case: ReviewedCase) -> Json:
    pieces = [piece for piece in specimen.pieces if piece.slice == name]
    guesses, numbers = guess_places(pieces), {slide.key: n for n, slide in case.slides.items()}
    beds = [bed for one in specimen.slices if one.name == name for bed in one.beds]
    return {
        "name": name,
        "pieces": [_piece(one, numbers[one.key], guesses[one.key]) for one in pieces],
        "beds": [draw_bed(bed, specimen) for bed in beds],
        "photo": _photo(name, case),
    }


def _photo(name: str, case: ReviewedCase) -> Json | None:
    """It is known by the number of the slide in whose row it is."""
    actions = [change.action for change in case.standing]
    widths_mm = {one.slice: one.width_mm for one in actions if isinstance(one, ScalePhoto)}
    for number, entry in enumerate(case.case.slides):
        if entry.site.photo and entry.site.slice == name:
            return {"of": number, "width_mm": widths_mm.get(name)}
    return None


def _piece(piece: Piece, slide_number: int, guess: Placement) -> Json:
    return vars(draw_piece(piece)) | {
        "slide": piece.key,
        "slide_number": slide_number,
        "name": piece.entry.name,
        "guess": guess,
        "may_be_level": piece.may_be_level,
        "is_set_aside": piece.is_set_aside,
        "is_other_level": piece.is_other_level,
    }


def stains(case: ReviewedCase) -> list[Json]:
    """The slides that were not scored, each with a scored one of its block if there is one."""
    by_block = {case.case.slides[n].block.casefold(): n for n in reversed(case.slides)}
    by_block.pop("", None)
    blocks = {path: block.casefold() for path, block in case.case.other_blocks.items()}
    return [
        {"name": PureWindowsPath(path).name, "beside": by_block.get(blocks.get(path, ""))}
        for path in case.case.other_slides
    ]


def find_file(listed: str, elsewhere: Path | None) -> Path:
    """A file that was not scored has no fingerprint, so only a name that is unique will do."""
    path, name = Path(listed), PureWindowsPath(listed).name
    if path.is_file():
        return path
    found = [one for one in elsewhere.rglob("*") if one.name == name] if elsewhere else []
    if len(found) != 1:
        raise InputError(
            f"{name} is missing. Put it back, or give the folder that holds it with --slides."
        )
    return found[0]

"""Checking a change to the map, before it is kept."""

from msgspec import structs

from senolab.cases.log.changes import EditSliceBed, PlacePieces
from senolab.cases.manifest.sites import slice_name
from senolab.cases.specimen.case_bed import Specimen
from senolab.errors import InputError


def checked_on_map(
    action: PlacePieces | EditSliceBed, specimen: Specimen
) -> PlacePieces | EditSliceBed:
    if isinstance(action, PlacePieces):
        if {move.slide for move in action.pieces} - {piece.key for piece in specimen.pieces}:
            raise InputError("The tumour bed has no such slide. Reload the page.")
        moves = [structs.replace(move, slice=slice_name(move.slice)) for move in action.pieces]
        return structs.replace(action, pieces=moves)
    if not any(one.name == action.slice and one.beds for one in specimen.slices):
        raise InputError("This slice has no bed yet. Place its pieces with invasive tumour first.")
    try:
        is_empty = action.area_um.is_empty
    except ValueError as error:
        raise InputError(f"That outline cannot be used: {error}. Draw it again.") from error
    if is_empty:
        raise InputError("That outline encloses nothing. Draw around an area.")
    return action

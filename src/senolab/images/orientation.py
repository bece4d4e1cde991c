"""The orientation tag of TIFF and EXIF: how stored pixels are turned to be upright."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Turn:
    """First rows and columns are swapped, and then the picture is mirrored."""

    swaps_axes: bool = False
    mirrors_x: bool = False
    mirrors_y: bool = False


NO_TURN = Turn()
_TURNS = {
    2: Turn(mirrors_x=True),
    3: Turn(mirrors_x=True, mirrors_y=True),
    4: Turn(mirrors_y=True),
    5: Turn(swaps_axes=True),
    6: Turn(swaps_axes=True, mirrors_x=True),
    7: Turn(swaps_axes=True, mirrors_x=True, mirrors_y=True),
    8: Turn(swaps_axes=True, mirrors_y=True),
}


def turn_of(orientation: int) -> Turn:
    return _TURNS.get(orientation, NO_TURN)


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    turn = turn_of(orientation)
    if turn.swaps_axes:
        pixels = pixels.swapaxes(0, 1)
    if turn.mirrors_x:
        pixels = pixels[:, ::-1]
    if turn.mirrors_y:
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)

"""A reader of a folder's cases, and her name."""

import math
import unicodedata
from dataclasses import dataclass

from senolab.errors import InputError

MAX_NAME = 100
UNNAMED, ADJUDICATION = "", "(adjudication)"
"""The readers' names under which plain review and adjudication are stored."""
USUAL_THRESHOLD = 0.5


@dataclass(frozen=True)
class Reader:
    """Each reader has her own changes to each case. A blind one makes them without the model."""

    name: str = UNNAMED
    is_blind: bool = False


PLAIN_READER = Reader()


def tidy_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InputError(f"Enter your name, of up to {MAX_NAME} letters: each change records it.")
    return name


def reader_name(typed: str, option: str) -> str:
    try:
        name = tidy_name(typed)
    except InputError:
        advice = f"Give a name of 1 to {MAX_NAME} letters."
        raise InputError(f"{option} is {typed!r}. {advice}") from None
    if name_key(name) == ADJUDICATION:
        raise InputError(f"{name} is no reader's name. To adjudicate, use --adjudicate.")
    return name


def check_threshold(threshold: float) -> None:
    if not (math.isfinite(threshold) and threshold >= 0):
        raise InputError(f"--threshold is {threshold:g}. Give a difference in RCB index, as 0.5.")


def name_key(name: str) -> str:
    """A key that is equal for names that differ only in capitals or spaces."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())

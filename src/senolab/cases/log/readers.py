"""Who reads a folder's cases, and how far two readings may differ."""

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


@dataclass(frozen=True)
class Roster:
    """`at_work` names the readers who have made a change, in the order in which they began.

    Readings whose indices differ by more than `threshold` need adjudication.
    """

    enrolled: tuple[Reader, ...] = ()
    at_work: tuple[str, ...] = ()
    threshold: float = USUAL_THRESHOLD

    def reader(self, name: str) -> Reader:
        """The reader of this name, however it is spelled."""
        key = name_key(name)
        return next((one for one in self.enrolled if name_key(one.name) == key), Reader(name))

    @property
    def readers(self) -> list[str]:
        return [name for name in self.at_work if name != ADJUDICATION]


def tidy_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InputError(f"Enter your name, of up to {MAX_NAME} letters: each change records it.")
    return name


def name_key(name: str) -> str:
    """The same for names that differ only in capitals or spaces."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())

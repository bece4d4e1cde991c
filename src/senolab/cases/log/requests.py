"""Checking a change that the page asks for, before it is kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from senolab.cases.log.changes import Action
from senolab.cases.log.readers import tidy_name
from senolab.cases.log.typed_text import with_clean_text
from senolab.cases.wording import in_words
from senolab.errors import InputError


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

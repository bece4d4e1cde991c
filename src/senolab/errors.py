"""The two ways in which senolab speaks up: a refusal and a notice."""

import warnings
from collections.abc import Collection, Iterable


class InputError(ValueError):
    """Input that senolab refuses. The message names the file, the value and the remedy."""


class Notice(UserWarning):
    """Something that the user should know about a result, such as an assumption made."""


def notify(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=2)


def choose(name: str, choices: Collection[str], what: str) -> str:
    """Return `name` as `choices` spells it, or refuse it and list them."""
    spelled = name.strip().lower().replace("_", "-")
    if spelled not in choices:
        raise InputError(f"There is no {what} {name!r}. Choose from: {', '.join(choices)}.")
    return spelled


def name_some(items: Iterable[object], most: int = 5) -> str:
    """List a few items for a message: 'a, b and 7 more'."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more

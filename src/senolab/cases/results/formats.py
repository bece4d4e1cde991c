"""The number of the results folder's format, and reading back what was stored in any of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from senolab.errors import InputError
from senolab.store.files import check_readable

FORMAT = 2
_LIMIT_MB = 200

Content = TypeVar("Content")


class NewerFormat(InputError):
    pass


@dataclass
class _Numbered:
    format: int


def check_format(found: int, path: Path, newest: int = FORMAT) -> None:
    if found > newest:
        raise NewerFormat(
            f"{path} has format {found}, from a newer senolab; this one reads up to format "
            f"{newest}. Upgrade senolab."
        )


def read_stored(path: Path, kind: type[Content]) -> Content:
    """Read a JSON file. A key that an older format lacks takes its default in `kind`."""
    content = check_readable(path, _LIMIT_MB).read_bytes()
    with damage_reported(path.parent):
        check_format(msgspec.json.decode(content, type=_Numbered).format, path)
        return msgspec.json.decode(content, type=kind)


@contextmanager
def damage_reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        msgspec.DecodeError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        EOFError,
    ) as error:
        raise InputError(
            f"The results in {folder} are damaged, or were changed by another program ({error}). "
            "Run the command that made them again; reviews are kept."
        ) from error

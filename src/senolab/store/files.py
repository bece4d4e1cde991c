"""Reading files within a size limit, and writing them whole or not at all."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from senolab.errors import InputError

PathLike = str | os.PathLike[str]


def check_readable(path: PathLike, limit_mb: float | None = None) -> Path:
    """Refuse a file that is missing, empty or too large, without reading it."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file.")
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    size_mb = path.stat().st_size / 1e6
    if size_mb == 0:
        raise InputError(f"{path} is empty. Save or copy it again.")
    if limit_mb is not None and size_mb > limit_mb:
        raise InputError(
            f"{path} has {size_mb:,.0f} MB; the limit for such a file is {limit_mb:,.0f} MB. "
            "Check that it is the right file, or split it."
        )
    return path


def read_text(path: PathLike, limit_mb: float) -> str:
    """Read UTF-8, Windows-1252, or any Unicode encoding that has a byte-order mark."""
    from bs4 import UnicodeDammit

    content = check_readable(path, limit_mb).read_bytes()
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def check_writable(path: PathLike) -> Path:
    """Refuse an output file that could not be written. Call this before long work."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    with _draft_of(path) as draft:
        draft.touch()
    return path


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse outputs that cannot be written, or that would overwrite an input or each other."""
    taken = {Path(path).resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if (place := check_writable(path).resolve()) in taken:
            raise InputError(f"{path} is named twice, and would be overwritten. Give another name.")
        taken.add(place)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft's path; it replaces `path` only once the block has finished."""
    with _draft_of(Path(path)) as draft:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".draft-{secrets.token_hex(6)}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free some space, close any program "
            "that has it open, or choose another place."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(path: PathLike, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: PathLike, content: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(content, ensure_ascii=False, allow_nan=False, indent=indent) + "\n")


@contextmanager
def sole_use_of(folder: PathLike, wait: bool = False) -> Iterator[Path]:
    """Hold a folder against other runs, and clear the drafts that a killed run left in it."""
    from filelock import FileLock, Timeout

    folder = Path(folder)
    lock = FileLock(check_writable(folder / ".lock"))
    try:
        lock.acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise InputError(
            f"Another senolab run is using {folder}. Wait for it, or choose another folder."
        ) from None
    try:
        for draft in folder.glob(".draft-*"):
            draft.unlink()
        yield folder
    finally:
        lock.release()

"""Sparing every file that senolab did not write, or that was edited since.

Each folder that senolab writes into has a hidden record, with a hash of each file as it was
written. A file whose hash is there may be replaced. Any other is the user's.
"""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from datetime import date
from enum import Enum, auto
from pathlib import Path

from senolab.errors import InputError, notify

RECORD, KEPT = ".senolab-written", "kept"


class _Rule(Enum):
    """What becomes of a user's file that is in the way."""

    REFUSE = auto()
    OVERWRITE = auto()
    SET_ASIDE = auto()


_rule = ContextVar("rule", default=_Rule.REFUSE)


def overwriting() -> AbstractContextManager[None]:
    """Within this `with` block, outputs replace files that you wrote or edited, as `--overwrite`.

    Otherwise senolab replaces only its own, unedited files, and raises `InputError` for others.
    """
    return _following(_Rule.OVERWRITE)


def updating_results() -> AbstractContextManager[None]:
    """Within this block, a user's file in the way moves to `kept`, so that results stay current."""
    return _following(_Rule.SET_ASIDE)


@contextmanager
def _following(rule: _Rule) -> Iterator[None]:
    before = _rule.set(rule)
    try:
        yield
    finally:
        _rule.reset(before)


def check_replaceable(path: Path) -> None:
    if _rule.get() == _Rule.REFUSE and _is_users(path):
        raise InputError(
            f"{path} would be overwritten, but senolab did not write it as such an output, or it "
            "was edited since. Move it, choose another place, or add --overwrite (in Python, "
            "`with senolab.overwriting():`)."
        )


def check_free_for_results(path: Path) -> None:
    """Refuse to start a results folder where a user's file is in the way, and would be moved."""
    with updating_results():
        is_taken = _is_users(path)
    if is_taken:
        check_replaceable(path)


def make_way(path: Path, draft: Path) -> None:
    """Prepare for `draft` to replace `path`. Its hash is recorded first, in case of a crash."""
    entry = _entry(path, draft)
    if not (path.is_file() and _entry(path, path) == entry):
        _clear(path)
    record = path.with_name(RECORD)
    with suppress(OSError):  # without its entry, a file is only spared
        if not record.exists():
            touch_shared(record)
        with record.open("ab") as entries:
            entries.write(entry + b"\n")


def remove(path: Path) -> None:
    _clear(path)
    path.unlink(missing_ok=True)


def _clear(path: Path) -> None:
    check_replaceable(path)
    if _rule.get() == _Rule.SET_ASIDE and _is_users(path):
        name = f"{path.stem}-{date.today()}-{_entry(path, path)[:8].decode()}{path.suffix}"
        (kept := path.with_name(KEPT)).mkdir(exist_ok=True)
        if not (kept / name).exists():
            path.rename(kept / name)
        notify(
            "Files that were edited, or that senolab has no record of writing, were in the way of "
            f"new results. They are now in {kept}."
        )


def _is_users(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    record = path.with_name(RECORD)
    # In this order, since another program may record and replace the file meanwhile.
    entry = _entry(path, path)
    return not (record.is_file() and entry in record.read_bytes())


def _entry(path: Path, content: Path) -> bytes:
    """A file's hash for the record. Results are hashed apart, so that no --out can replace one."""
    kind = b"result" if _rule.get() == _Rule.SET_ASIDE else b"output"
    with content.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(kind + os.fsencode(path.name))
    return digest.hexdigest()[:24].encode()


def touch_shared(path: Path) -> None:
    """Make an empty file that the folder's group can write, if it can write the folder.

    This is for the few files that are added to, and not replaced whole.
    """
    path.touch()
    folder = path.parent.stat()
    if os.name == "posix" and folder.st_mode & stat.S_IWGRP and not folder.st_mode & stat.S_ISVTX:
        with suppress(OSError):  # she is not of that group, or the disk has no owners
            os.chown(path, -1, folder.st_gid)
            path.chmod(path.stat().st_mode | stat.S_IRGRP | stat.S_IWGRP)

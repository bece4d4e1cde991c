"""Writing several files so that none appears until all are whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from senolab.errors import InputError
from senolab.store.files import cause_and_remedy, move_into_place
from senolab.store.overwriting import RECORD, check_replaceable


@contextmanager
def staged(folder: Path, job: str) -> Iterator[Path]:
    """Yield a folder of drafts, which move into `folder` once the block has finished.

    It is named for the `job`, so that running that again clears what a killed run left.
    """
    is_new = not os.path.exists(folder)  # noqa: PTH110 (pathlib raises in a closed folder)
    drafts = folder / f".drafts-{job}"
    try:
        shutil.rmtree(drafts, ignore_errors=True)
        drafts.mkdir(parents=True)
        yield drafts
        names = sorted(draft.name for draft in drafts.iterdir() if draft.name != RECORD)
        for name in names:
            check_replaceable(folder / name)
        for name in names:
            move_into_place(drafts / name, folder / name)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {cause_and_remedy(error)}") from error
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                folder.rmdir()  # only an empty one goes

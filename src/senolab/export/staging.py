"""Writing several files so that none appears until all are whole."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from senolab.errors import InputError
from senolab.store.files import cause_and_remedy, check_writable, replacing
from senolab.store.overwriting import RECORD


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a folder of drafts, which are copied into `folder` once the block has finished.

    It is a temporary one, so that a killed export leaves nothing among the files that she sends.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="senolab-") as drafts, ExitStack() as copies:
            yield Path(drafts)
            names = sorted(path.name for path in Path(drafts).iterdir() if path.name != RECORD)
            for name in names:
                check_writable(folder / name)
            for name in names:
                shutil.copyfile(Path(drafts, name), copies.enter_context(replacing(folder / name)))
    except OSError as error:
        raise InputError(
            f"Cannot write temporary files: {cause_and_remedy(error)} TMPDIR names their folder."
        ) from error

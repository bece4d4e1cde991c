"""Trying a slide in another process, since a malformed one can crash OpenSlide."""

import subprocess
import sys

from senolab.errors import InputError
from senolab.store.files import PathLike, check_readable

_OPEN = "import openslide, sys; openslide.OpenSlide(sys.argv[1]).read_region((0, 0), 0, (1, 1))"
_PYTHON_ERROR = 1


def refuse_if_it_crashes(path: PathLike) -> None:
    """An ordinary error passes here: the reader meets it again, and explains it."""
    command = [sys.executable, "-P", "-c", _OPEN, str(check_readable(path))]
    tried = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if tried.returncode not in (0, _PYTHON_ERROR):
        raise InputError(f"{path} is malformed, and crashes OpenSlide. Copy or export it again.")

"""Starting a worker's process. This imports little, so that a command can do it before all else."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_PROGRAM = """
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)  # or Ctrl-C amid the imports would print a traceback
from senolab.runs.worker_tasks import main
main()
"""
_waiting: list[subprocess.Popen[bytes]] = []


def start_child(threads: int | None = None) -> subprocess.Popen[bytes]:
    if _waiting and not threads and _waiting[-1].poll() is None:
        return _waiting.pop()
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ({"SENOLAB_THREADS": str(threads)} if threads else {}),
    )


@contextmanager
def child_started_ahead() -> Iterator[None]:
    """The next worker loads its libraries while this process loads its own."""
    _waiting.append(start_child())
    try:
        yield
    finally:
        if _waiting:
            with _waiting.pop() as unused:
                unused.kill()

"""A child process that opens and scores slides, since a malformed one can crash its reader.

Parent and child exchange lines of JSON. The child ends when its input closes, so it never outlives
a parent that was killed.
"""

import json
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

import msgspec

from senolab.cases.results.folder import SlideEntry
from senolab.maps.size import Extent
from senolab.models.method import Runtime
from senolab.progress import Advance
from senolab.runs.child import start_child

Task = Literal["prepare", "check", "draw", "time", "score"]


@dataclass(frozen=True)
class Setup:
    """What is the same for every slide. Paths are absolute, for workers on other machines."""

    folder: str
    model_file: str
    runtime: Runtime
    features: bool = False


@dataclass(frozen=True)
class Request:
    task: Task
    setup: Setup
    entry: SlideEntry | None


@dataclass(frozen=True)
class Reply:
    """`check` gives `fields` and the outline's `extent`, and `draw` adds a `picture` to them.

    `seconds_a_field` answers the task `time`.
    """

    fields: int = 0
    seconds_a_field: float = 0
    problem: str = ""
    notices: tuple[str, ...] = ()
    extent: Extent | None = None
    picture: str | None = None


def as_line(message: Request | Reply | int) -> bytes:
    """Through `json`, which unlike msgspec carries paths that are not valid Unicode."""
    return json.dumps(msgspec.to_builtins(message)).encode() + b"\n"


class Worker:
    """Started when first needed, and again after a crash."""

    def __init__(self, setup: Setup, threads: int | None = None) -> None:
        self.setup, self._threads = setup, threads
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def ask(
        self, task: Task, entry: SlideEntry | None = None, advance: Advance | None = None
    ) -> Reply:
        """Do a task of `worker_tasks`. `advance` is told of the fields as they are scored."""
        if self._child is None:
            self._child = start_child(self._threads)
        requests, replies = self._child.stdin, self._child.stdout
        assert requests and replies
        with suppress(OSError):  # a dead child shows below, as the end of its replies
            requests.write(as_line(Request(task, self.setup, entry)))
            requests.flush()
        for line in replies:
            reply = msgspec.convert(json.loads(line), Reply | int)
            if isinstance(reply, Reply):
                return reply
            if advance:
                advance(reply)
        what = f"reading {entry.name}" if entry else "loading the model"
        return Reply(
            problem=f"The process {what} crashed (status {self._stop()}). The file may be "
            "malformed, or memory may have run out."
        )

    def _stop(self) -> int | None:
        child, self._child = self._child, None
        if child is None:
            return None
        with suppress(OSError):
            child.communicate()
        return child.wait()

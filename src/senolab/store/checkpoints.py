"""The one way to resume: a long run keeps each finished step, and skips those that it finds."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from senolab.errors import InputError, notify
from senolab.progress import Advance
from senolab.store.cache import cache_folder, content_key
from senolab.store.files import replacing_scratch

WORTH_KEEPING_S = 1.0


@dataclass(frozen=True)
class Checkpoints:
    """Arrays by name. Nothing is kept without a folder, nor a step quicker than `shortest_s`."""

    folder: Path | None = None
    prefix: str = ""
    shortest_s: float = 0

    def within(self, name: str) -> Self:
        return replace(self, prefix=f"{self.prefix}{name}/")

    def step(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        if self.folder is None:
            return compute()
        path = self.folder / f"{content_key(self.prefix + name)}.npy"
        with suppress(OSError, ValueError, EOFError):  # a missing or damaged step is done again
            return np.load(path, allow_pickle=False)
        started = time.monotonic()
        result = compute()
        if time.monotonic() - started >= self.shortest_s:
            # A full disk costs only the chance to resume.
            with suppress(InputError), replacing_scratch(path) as draft:
                np.save(draft, result, allow_pickle=False)
        return result

    def in_steps(
        self, count: int, size: int, compute: Callable[[range], Iterable[object]], advance: Advance
    ) -> Iterator[tuple[range, np.ndarray]]:
        """Yield `count` items, `size` at a time. `compute` gives the items of a range in turn."""
        fresh: list[object] = []

        def computed(indices: range) -> np.ndarray:
            for item in compute(indices):
                fresh.append(item)
                advance(1)
            return np.array(fresh)

        for start in range(0, count, size):
            indices = range(start, min(count, start + size))
            yield indices, self.step(str(indices), partial(computed, indices))
            advance(len(indices) - len(fresh))
            fresh.clear()


@contextmanager
def resumable(*inputs: object) -> Iterator[Checkpoints]:
    """Yield the cache's checkpoints of the run with these inputs; remove them if it finishes."""
    folder = cache_folder() / "unfinished" / content_key(*inputs)
    if os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on an unreadable cache)
        notify("Resuming a run that was cut short.")
    yield Checkpoints(folder, shortest_s=WORTH_KEEPING_S)
    shutil.rmtree(folder, ignore_errors=True)

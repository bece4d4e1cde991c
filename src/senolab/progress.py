"""Progress and time left, on standard error, for work that takes more than a moment."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def track(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    on_screen = sys.stderr.isatty()
    return tqdm(
        items,
        desc=label,
        total=total,
        delay=2,
        mininterval=0.2 if on_screen else 15,
        maxinterval=60,
        leave=not on_screen,
        position=None if on_screen else 0,  # nested bars would write cursor codes into a log
        bar_format="{desc}: {n_fmt}/{total_fmt} |{bar:20}| {elapsed} so far, {remaining} left",
    )

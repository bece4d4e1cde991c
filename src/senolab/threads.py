"""Work on all cores, one thread a core, with results in order and bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from senolab.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """The cores that this process may use, or SENOLAB_THREADS."""
    asked = os.environ.get("SENOLAB_THREADS", "").strip()
    if asked and not (asked.isdecimal() and int(asked) > 0):
        raise InputError(f"SENOLAB_THREADS is {asked!r}. Set it to a whole number above 0.")
    return int(asked) if asked else min(cpu_count(), 32)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    threads = thread_count()
    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        with threadpool_limits(1, user_api="blas"):
            for item in items:
                waiting.append(pool.submit(copy_context().run, work, item))
                if len(waiting) > 2 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

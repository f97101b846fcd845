"""Threads for work that releases the interpreter lock. Results never depend on their number."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

_PREFIX = "onwing-worker"


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like ``map``, in order, on ``NUMBA_NUM_THREADS`` threads (default: the cores available).

    Called from one of those threads, it starts no more.
    """
    items = list(items)
    if len(items) < 2 or threading.current_thread().name.startswith(_PREFIX):
        yield from map(function, items)
        return
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, _PREFIX) as pool:  # type: ignore[attr-defined]
        yield from pool.map(function, items)

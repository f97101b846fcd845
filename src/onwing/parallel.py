"""Threads for work that releases the interpreter lock. Results never depend on their number."""

import collections
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

_PREFIX = "onwing-worker"


def cores() -> int:
    """Return ``NUMBA_NUM_THREADS``, which by default is the number of cores available."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], at_once: int | None = None
) -> Iterator[Result]:
    """Like ``map``, in order, on a thread for each core. Called from one of those, it starts no more.

    ``at_once`` is for large items: it sets the threads, and holds back the items that none is free for.
    """
    rest = iter(items)
    firsts = list(itertools.islice(rest, 2))
    is_worker = threading.current_thread().name.startswith(_PREFIX)
    is_alone = len(firsts) < 2 or is_worker or (at_once is None and cores() == 1)
    items = itertools.chain(iter(firsts), rest)
    del firsts
    if is_alone:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(at_once or cores(), _PREFIX) as pool:
        if at_once is None:
            yield from pool.map(function, items)
            return
        running: collections.deque[Future[Result]] = collections.deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > at_once:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

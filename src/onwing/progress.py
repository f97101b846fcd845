"""Counting through long work, for whoever listens to the ``onwing`` logger."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("onwing")

SECONDS_BETWEEN_COUNTS = 5


def counting(items: Sequence[Item], what: str) -> Iterator[Item]:
    """Yield the items, and every few seconds log how far the work has got."""
    last = time.monotonic()
    for number, item in enumerate(items, start=1):
        if time.monotonic() - last > SECONDS_BETWEEN_COUNTS:
            log.info("  %s %d of %d", what, number, len(items))
            last = time.monotonic()
        yield item

"""Keeping Python's garbage collector from slowing a process that runs stages."""

import atexit
import gc


def collect_seldom() -> None:
    # Importing Dagster and Great Expectations makes many objects, which the collector would keep scanning.
    gc.set_threshold(100_000)
    # Collecting them as the process ends would take two seconds, and free nothing that matters.
    atexit.register(gc.freeze)

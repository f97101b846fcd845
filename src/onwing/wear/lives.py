"""Series along parts' lives. Each value uses only its own flight and earlier ones of the same life.

``starts`` holds the first row of each life, and after them the number of rows.
"""

import numpy as np
from numba import njit

from onwing.learners.base import Floats, Integers
from onwing.wear.history import History


def first_rows(lives: Integers) -> Integers:
    """Return where each life starts, given some rows' lives."""
    return np.flatnonzero(np.diff(lives, prepend=-1))


def signal_baselines(
    history: History, standard: Floats, flights: int, level: Floats, prior: Floats
) -> Floats:
    """Return the :func:`baselines` of several signals."""
    found = np.empty(standard.shape, order="F")
    for signal, fleet in enumerate(zip(level, prior, strict=True)):
        found[:, signal] = baselines(standard[:, signal], history.starts, history.missed, flights, *fleet)
    return found


@njit(cache=True, nogil=True)
def baselines(
    values: Floats, starts: Integers, missed: Floats, flights: int, level: float, prior: float
) -> Floats:
    """Return the mean of each part's first few values so far, together with ``prior`` copies of ``level``.

    A part whose first flights were all ``missed`` may already be worn, so it has only the fleet's ``level``.
    """
    found = np.empty(len(values))
    for life in range(len(starts) - 1):
        total, count = 0.0, prior
        for row in range(starts[life], starts[life + 1]):
            if missed[life] + row - starts[life] < flights and values[row] == values[row]:
                total += values[row] - level
                count += 1
            found[row] = level + total / count
    return found


@njit(cache=True, nogil=True)
def held(values: Floats, starts: Integers) -> Floats:
    """Fill each gap with the life's last known value, or with 0 before there is one."""
    filled = np.empty(len(values))
    for life in range(len(starts) - 1):
        last = 0.0
        for row in range(starts[life], starts[life + 1]):
            last = values[row] if values[row] == values[row] else last
            filled[row] = last
    return filled


@njit(cache=True, nogil=True, error_model="numpy")
def trailing(values: Floats, starts: Integers, span: int) -> tuple[Floats, Floats]:
    """Return the mean of the known values in the last ``span`` flights, and their trend.

    The trend is what their least-squares line rises in ``span`` flights. It is unknown until half
    of those, and two at least, have a value.
    """
    means, trends = np.empty(len(values)), np.empty(len(values))
    for life in range(len(starts) - 1):
        count = times = squares = total = products = 0.0
        for row in range(starts[life], starts[life + 1]):
            time = float(row - starts[life])
            if values[row] == values[row]:
                count, times, squares = count + 1, times + time, squares + time * time
                total, products = total + values[row], products + time * values[row]
            if time >= span and values[row - span] == values[row - span]:
                time, value = time - span, values[row - span]
                count, times, squares = count - 1, times - time, squares - time * time
                total, products = total - value, products - time * value
            means[row] = total / count if count else np.nan
            slope = (count * products - times * total) / (count * squares - times * times)
            trends[row] = slope * span if count >= max(2, span / 2) else np.nan
    return means, trends

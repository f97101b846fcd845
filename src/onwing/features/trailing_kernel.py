"""Count, mean and variance over each flight and those before it, for one sensor at a time.

Windows of one flight are merged into windows of two, those into windows of four, and so on. So the
work grows with the logarithm of the span, and every pass is one loop that the compiler vectorises.
Nothing is ever subtracted from a running total: a window's result is made from its own flights alone,
bit for bit, whatever came before them. Sums are taken about a pivot, the mean of the window's first
flight with readings, which keeps the variance exact for large close values and zero for a stuck sensor.
"""

import numpy as np
from numba import njit

from onwing.features.kernels import Floats, Integers

# Counts, means and unbiased variances.
Moments = tuple[Integers, Floats, Floats]
# The count, the pivot, and the sum and the sum of squares of the distances from it.
Sums = tuple[float, float, float, float]
Windows = tuple[Floats, Floats, Floats, Floats]


@njit(cache=True, nogil=True)
def trail(whole: Moments, rows: Integers, bounds: Integers, span: int, trailing: Moments) -> None:
    """Fill ``trailing`` with the moments over each flight's last ``span`` flights, NaN where unknown.

    Parameters
    ----------
    whole : the moments of whole flights, with 0 for what is unknown.
    rows : each flight's place in those, or -1 if it has none.
    bounds : ``rows[bounds[i]:bounds[i + 1]]`` are one aircraft's flights, in order.
    """
    longest = np.diff(bounds).max() if len(bounds) > 1 else 0
    # Each is led by empty windows, which stand for the flights before the first.
    lead = min(span, 2 * longest)
    flights, narrow, wide = _empty(lead + longest), _empty(lead + longest), _empty(lead + longest)
    digits = int(np.log2(span))
    for run in range(len(bounds) - 1):
        first, stop = bounds[run], bounds[run + 1]
        size = stop - first
        _gather(whole, rows[first:stop], _from(flights, lead))
        done = flights
        for digit in range(digits, 0, -1):
            width, is_odd = span >> digit, span >> (digit - 1) & 1
            if width >= size:
                break
            earlier, later, merged = _from(done, lead - width), _from(done, lead), _from(wide, lead)
            if is_odd:
                _merge_three(_from(flights, lead - 2 * width), earlier, later, merged, size)
            else:
                _merge_two(earlier, later, merged, size)
            done, wide, narrow = wide, narrow, wide
        _finish(_from(done, lead), trailing[0][first:stop], trailing[1][first:stop], trailing[2][first:stop])


@njit(cache=True, nogil=True)
def _gather(whole: Moments, rows: Integers, flights: Windows) -> None:
    counts, means, variances = whole
    for at in range(len(rows)):
        count, mean, variance = 0.0, 0.0, 0.0
        if rows[at] >= 0:
            row = np.uint64(rows[at])  # Unsigned, it is not checked for counting from the end.
            count, mean, variance = float(counts[row]), means[row], variances[row]
        _put(flights, at, (count, mean, 0.0, variance * (count - 1)))


@njit(cache=True, nogil=True)
def _merge_two(earlier: Windows, later: Windows, merged: Windows, size: int) -> None:
    for at in range(size):
        _put(merged, at, _merge(_get(earlier, at), _get(later, at)))


@njit(cache=True, nogil=True)
def _merge_three(earliest: Windows, earlier: Windows, later: Windows, merged: Windows, size: int) -> None:
    for at in range(size):
        _put(merged, at, _merge(_get(earliest, at), _merge(_get(earlier, at), _get(later, at))))


@njit(cache=True, nogil=True, error_model="numpy")
def _finish(windows: Windows, counts: Integers, means: Floats, variances: Floats) -> None:
    for at in range(len(counts)):
        count, pivot, total, squares = _get(windows, at)
        offset = total / count
        counts[at], means[at] = count, pivot + offset
        variances[at] = max(squares - total * offset, 0.0) / (count - 1) if count > 1 else np.nan


@njit(cache=True, inline="always")
def _merge(earlier: Sums, later: Sums) -> Sums:
    pivot = earlier[1] if earlier[0] > 0 else later[1]
    shift = later[1] - pivot
    moved = later[2] + later[0] * shift
    return (
        earlier[0] + later[0],
        pivot,
        earlier[2] + moved,
        earlier[3] + later[3] + shift * (later[2] + moved),
    )


@njit(cache=True, inline="always")
def _empty(size: int) -> Windows:
    return np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)


@njit(cache=True, inline="always")
def _from(windows: Windows, first: int) -> Windows:
    return windows[0][first:], windows[1][first:], windows[2][first:], windows[3][first:]


@njit(cache=True, inline="always")
def _get(windows: Windows, at: int) -> Sums:
    return windows[0][at], windows[1][at], windows[2][at], windows[3][at]


@njit(cache=True, inline="always")
def _put(windows: Windows, at: int, sums: Sums) -> None:
    windows[0][at], windows[1][at], windows[2][at], windows[3][at] = sums

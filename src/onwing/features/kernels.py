"""Count, mean and variance over sorted segments, for one sensor at a time.

Each value is read once, into the finest pieces; every resolution is then merged from those.
Sums are taken about a pivot, a value of the piece itself. That keeps the variance exact for
values that are large and close together, and exactly zero for a sensor that is stuck.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from onwing.store.buffers import is_known

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

COUNT, PIVOT, TOTAL, SQUARES = range(4)


@njit(cache=True, nogil=True)
def open_windows(
    times: Integers, bounds: Integers, takeoffs: Integers, length: int
) -> tuple[Integers, Integers]:
    """Return the first row, and the start, of each window that has rows.

    Flight i has the rows ``bounds[i]:bounds[i + 1]``, and windows of this length from ``takeoffs[i]`` on.
    """
    rows, starts, found = np.empty(len(times), np.int64), np.empty(len(times), np.int64), 0
    for flight in range(len(takeoffs)):
        row, stop = bounds[flight], bounds[flight + 1]
        while row < stop:
            start = times[row] - (times[row] - takeoffs[flight]) % length
            rows[found], starts[found] = row, start
            found += 1
            row += 1 + np.searchsorted(times[row + 1 : stop], start + length)
    return rows[:found].copy(), starts[:found].copy()


@njit(cache=True, nogil=True)
def add_to_pieces(
    pieces: Floats, bounds: Integers, first: int, values: np.ndarray, known: np.ndarray, skipped: int
) -> None:
    """Add a :class:`~onwing.store.buffers.Chunk` of a column to the sums of the pieces that it is in.

    Piece i is the rows ``bounds[i]:bounds[i + 1]``. Its row of ``pieces`` has the count, the pivot, and the
    sums of the values less the pivot and of their squares. NaN and null are left out.
    """
    last = first + len(values)
    for piece in range(np.searchsorted(bounds, first, side="right") - 1, np.searchsorted(bounds, last)):
        count, pivot = pieces[piece, COUNT], pieces[piece, PIVOT]
        total, squares = pieces[piece, TOTAL], pieces[piece, SQUARES]
        begin, end = max(bounds[piece], first) - first, min(bounds[piece + 1], last) - first
        if len(known) == 0 and begin < end:
            # Most pieces have no gap, and this loop has no branch. A NaN shows in its sums.
            guess = pivot if count else np.float64(values[begin])
            sums = total, squares
            for row in range(np.uint64(begin), np.uint64(end)):
                distance = np.float64(values[row]) - guess
                sums = sums[0] + distance, sums[1] + distance**2
            if sums[0] == sums[0]:
                count, pivot, (total, squares), begin = count + (end - begin), guess, sums, end
        for row in range(np.uint64(begin), np.uint64(end)):
            value = np.float64(values[row])
            if value == value and is_known(known, row + np.uint64(skipped)):
                if count == 0:
                    pivot = value
                count += 1
                total += value - pivot
                squares += (value - pivot) ** 2
        pieces[piece, COUNT], pieces[piece, PIVOT] = count, pivot
        pieces[piece, TOTAL], pieces[piece, SQUARES] = total, squares


@njit(cache=True, nogil=True)
def merge_pieces(pieces: Floats, starts: Integers, stops: Integers) -> tuple[Integers, Floats, Floats]:
    """Return the count, mean and unbiased variance of ``pieces[starts[i]:stops[i]]`` for each i."""
    # Each piece's mean less its pivot, and its squares about that mean.
    offsets = pieces[:, TOTAL] / np.maximum(pieces[:, COUNT], 1)
    spreads = np.maximum(pieces[:, SQUARES] - pieces[:, TOTAL] * offsets, 0.0)
    counts = np.empty(len(starts), np.int64)
    means, variances = np.empty(len(starts)), np.empty(len(starts))
    for window in range(len(starts)):
        count, pivot, total, squares = 0.0, 0.0, 0.0, 0.0
        for piece in range(np.uint64(starts[window]), np.uint64(stops[window])):
            size = pieces[piece, COUNT]
            if size:
                if count == 0:
                    pivot = pieces[piece, PIVOT] + offsets[piece]
                distance = pieces[piece, PIVOT] - pivot + offsets[piece]
                count += size
                total += size * distance
                squares += spreads[piece] + size * distance * distance
        counts[window] = count
        means[window] = pivot + total / count if count else np.nan
        variances[window] = max(squares - total * total / count, 0.0) / (count - 1) if count > 1 else np.nan
    return counts, means, variances


@njit(cache=True, nogil=True)
def describe_flights(means: Floats, variances: Floats, full: NDArray[np.bool_], bounds: Integers) -> Floats:
    """Reduce each flight's windows, ``bounds[i]:bounds[i + 1]``, to four numbers.

    Returns
    -------
    ndarray of shape (4, n_flights)
        The mean and the variance of the last full window that has readings (or else of the part
        window that ends the flight), the variance of the windows' means, and their largest variance.
    """
    described = np.full((4, len(bounds) - 1), np.nan)
    for flight in range(len(bounds) - 1):
        count, pivot, total, squares = 0, 0.0, 0.0, 0.0
        for window in range(bounds[flight], bounds[flight + 1]):
            mean, variance = means[window], variances[window]
            if mean == mean:
                if full[window] or count == 0:
                    described[0, flight], described[1, flight] = mean, variance
                if count == 0:
                    pivot = mean
                count += 1
                total += mean - pivot
                squares += (mean - pivot) ** 2
                if variance == variance and not variance <= described[3, flight]:
                    described[3, flight] = variance
        if count > 1:
            described[2, flight] = max(squares - total * total / count, 0.0) / (count - 1)
    return described

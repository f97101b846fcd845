"""Count, mean and variance over sorted segments, for one sensor at a time.

Each value is read once, into the finest pieces; every resolution is then merged from those.
Sums are taken about a pivot, a value of the piece itself. That keeps the variance exact for
values that are large and close together, and exactly zero for a sensor that is stuck.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

COUNT, PIVOT, OFFSET, SQUARES = range(4)


@njit(cache=True, nogil=True)
def summarise_pieces(values: Floats, bounds: Integers) -> Floats:
    """Summarise ``values[bounds[i]:bounds[i + 1]]`` for each i, leaving out NaN.

    Returns
    -------
    ndarray of shape (n_pieces, 4)
        The count, the pivot, the mean less the pivot, and the sum of squares about the mean.
    """
    pieces = np.zeros((len(bounds) - 1, 4))
    for piece in range(len(pieces)):
        count, pivot, total, squares = 0, 0.0, 0.0, 0.0
        for row in range(bounds[piece], bounds[piece + 1]):
            value = values[row]
            if value == value:
                if count == 0:
                    pivot = value
                count += 1
                total += value - pivot
                squares += (value - pivot) ** 2
        if count:
            offset = total / count
            pieces[piece, COUNT], pieces[piece, PIVOT] = count, pivot
            pieces[piece, OFFSET], pieces[piece, SQUARES] = offset, max(squares - total * offset, 0.0)
    return pieces


@njit(cache=True, nogil=True)
def merge_pieces(pieces: Floats, starts: Integers, stops: Integers) -> tuple[Integers, Floats, Floats]:
    """Return the count, mean and unbiased variance of ``pieces[starts[i]:stops[i]]`` for each i."""
    counts = np.empty(len(starts), np.int64)
    means, variances = np.empty(len(starts)), np.empty(len(starts))
    for window in range(len(starts)):
        count, pivot, total, squares = 0.0, 0.0, 0.0, 0.0
        for piece in range(starts[window], stops[window]):
            size = pieces[piece, COUNT]
            if size:
                if count == 0:
                    pivot = pieces[piece, PIVOT] + pieces[piece, OFFSET]
                distance = pieces[piece, PIVOT] - pivot + pieces[piece, OFFSET]
                count += size
                total += size * distance
                squares += pieces[piece, SQUARES] + size * distance * distance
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

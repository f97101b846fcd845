"""Histograms of a loss's gradients, and the best split that they offer.

A histogram has shape (n_codes, n_columns, 2), so that the search steps through every column's
bins at once.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers
from onwing.learners.binning import FIRST_BIN, MISSING, OUTLIER, Codes

Cuts = NDArray[np.bool_]

GRADIENT, HESSIAN = 0, 1

# Scores that agree this closely are a tie, which rounding must not decide: the earlier one wins.
TIE = 1 + 1e-11


@intrinsic
def _add_pair(_: Any, array: Any, index: Any, first: Any, second: Any) -> Any:
    """Add two numbers to two neighbours in one instruction, which numba would not do by itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 2)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        pair = ir.Constant(vector, ir.Undefined)
        for lane in range(2):
            pair = builder.insert_element(pair, arguments[2 + lane], ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(address, align=8, typ=vector), pair), address, align=8)

    return types.void(array, types.intp, types.float64, types.float64), emit


@intrinsic
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for an element of a contiguous array to be brought into the cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        # To be read, kept in every level of the cache, as data.
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(fetch, [address, word(0), word(3), word(1)])

    return types.void(array, types.intp), emit


@njit(cache=True, nogil=True)
def fill_histogram(
    codes: Codes,
    rows: Integers,
    columns: Integers,
    gradient: Floats,
    hessian: Floats,
    histogram: Floats,
    ahead: int | None,
) -> tuple[float, float]:
    """Empty a histogram, and :func:`add_rows` to it."""
    histogram.ravel()[:] = 0.0
    return add_rows(codes, rows, columns, gradient, hessian, histogram, 1.0, ahead)


@njit(cache=True, nogil=True)
def add_rows(
    codes: Codes,
    rows: Integers,
    columns: Integers,
    gradient: Floats,
    hessian: Floats,
    histogram: Floats,
    sign: float,
    ahead: int | None,
) -> tuple[float, float]:
    """Add some rows to a histogram of some columns, and return their gradient and hessian in all.

    A ``sign`` of -1 takes them out. In a deep tree a node's rows lie far apart, and it pays to fetch
    each so many rows ``ahead``. With None, that branch is not compiled.
    """
    cells = histogram.ravel()
    count, total, weight = len(columns), 0.0, 0.0
    # A single tree is offered every column, and looking each up would take a quarter of the time.
    in_order = True
    for place in range(count):
        in_order &= columns[place] == place
    for index in range(len(rows)):
        if ahead is not None:
            later = rows[min(index + ahead, len(rows) - 1)]
            _prefetch(codes, later * codes.shape[1])  # type: ignore[call-arg]
            _prefetch(codes, (later + 1) * codes.shape[1] - 1)
            _prefetch(gradient, later)
            _prefetch(hessian, later)
        row = np.uint64(rows[index])
        own, g, h = codes[row], sign * gradient[row], sign * hessian[row]
        total += g
        weight += h
        if in_order:
            for place in range(count):
                _add_pair(cells, 2 * (own[place] * count + place), g, h)  # type: ignore[call-arg]
        else:
            for place in range(count):
                _add_pair(cells, 2 * (own[np.uint64(columns[place])] * count + place), g, h)  # type: ignore[call-arg]
    return total, weight


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _score(left: float, left_weight: float, total: float, weight: float, least: float, ridge: float) -> float:
    right, right_weight = total - left, weight - left_weight
    a, b = left_weight + ridge, right_weight + ridge
    score = (left * left * b + right * right * a) / (a * b)
    return score if min(left_weight, right_weight) >= least else 0.0


@njit(cache=True, nogil=True, error_model="numpy")
def column_gains(
    histogram: Floats, total: float, weight: float, least: float, ridge: float, cuts: Cuts
) -> Floats:
    """Return the fall in twice the loss from each column's best split, or 0 if it has none.

    Parameters
    ----------
    total, weight : the node's gradient and hessian.
    least : the least hessian on each side.
    ridge : added to each side's hessian, which shrinks its value.
    cuts : for each code, whether a split may fall just after it.
    """
    count, cells = histogram.shape[1], histogram.ravel()
    totals, weights, left, left_weight = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    best, any_missing = np.zeros(count), False
    for column in range(count):
        totals[column] = total - histogram[OUTLIER, column, GRADIENT]
        weights[column] = weight - histogram[OUTLIER, column, HESSIAN]
        any_missing |= histogram[MISSING, column, HESSIAN] > 1e-9 * weight
    for missing_left in range(1 + any_missing):
        for column in range(count):
            left[column] = missing_left * histogram[MISSING, column, GRADIENT]
            left_weight[column] = missing_left * histogram[MISSING, column, HESSIAN]
        for code in range(FIRST_BIN, len(histogram)):
            first, offered = np.uint64(2 * code * count), cuts[code]
            for column in range(count):
                cell = first + np.uint64(2 * column)
                g, h = left[column] + cells[cell], left_weight[column] + cells[cell + np.uint64(1)]
                left[column], left_weight[column] = g, h
                if offered:
                    score = _score(g, h, totals[column], weights[column], least, ridge)
                    best[column] = score if score > best[column] else best[column]
    for column in range(count):
        unsplit = totals[column] ** 2 / (weights[column] + ridge)
        best[column] = best[column] - unsplit if best[column] > unsplit * TIE else 0.0
    return best


@njit(cache=True, nogil=True, error_model="numpy")
def best_split(
    histogram: Floats,
    total: float,
    weight: float,
    least: float,
    ridge: float,
    cuts: Cuts,
    to_beat: float,
    noise: float,
) -> tuple[float, int, int, bool]:
    """Return the best split's gain, its column in the histogram, and what :func:`best_threshold` does.

    The column is -1 unless the gain passes ``to_beat`` by more than rounding and ``noise``.
    """
    gains, place = column_gains(histogram, total, weight, least, ridge, cuts), np.int64(-1).item()
    tie = noise + (TIE - 1) * total**2 / weight
    for candidate in range(len(gains)):
        if gains[candidate] > to_beat * TIE + tie:
            to_beat, place = gains[candidate], candidate
    if place < 0:
        return to_beat, place, FIRST_BIN, False
    last, missing_left = best_threshold(histogram, place, total, weight, least, ridge, cuts)
    return to_beat, place, last, missing_left


@njit(cache=True, nogil=True, error_model="numpy")
def best_threshold(
    histogram: Floats, column: int, total: float, weight: float, least: float, ridge: float, cuts: Cuts
) -> tuple[int, bool]:
    """Return the last code that goes left in a column's best split, and whether missing values do.

    Where no value is missing, one would follow the heavier side.
    """
    empty = 1e-9 * weight
    total -= histogram[OUTLIER, column, GRADIENT]
    weight -= histogram[OUTLIER, column, HESSIAN]
    any_missing = histogram[MISSING, column, HESSIAN] > empty
    best, last, goes_left = 0.0, FIRST_BIN, False
    for missing_left in range(1 + any_missing):
        left = missing_left * histogram[MISSING, column, GRADIENT]
        left_weight = missing_left * histogram[MISSING, column, HESSIAN]
        for code in range(FIRST_BIN, len(histogram)):
            left += histogram[code, column, GRADIENT]
            left_weight += histogram[code, column, HESSIAN]
            score = _score(left, left_weight, total, weight, least, ridge)
            if cuts[code] and score > best * TIE:
                best, last = score, code
                goes_left = missing_left == 1 if any_missing else 2 * left_weight > weight * TIE
    # Between two sides that lie apart, cut in the middle. With nothing above, every value goes left.
    above = last + 1
    while above < len(histogram) and histogram[above, column, HESSIAN] <= empty:
        above += 1
    return (last + above - 1) // 2 if above < len(histogram) else above - 1, goes_left

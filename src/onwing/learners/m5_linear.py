"""The linear model at a node of an M5 tree, and the estimate of error that simplifies and prunes it."""

import numba
import numpy as np
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers
from onwing.learners.m5_growing import Grown, Order

# A column is left out if the earlier ones explain all but this share of its variance,
COLLINEAR = 1e-8
# or if its variance at the node is under this. Columns are standardised, so that is rounding.
CONSTANT = 1e-20
# Fits that leave less than this share of the target's variance count as equal, so the simplest wins.
EXACT = 1e-10


def fit_and_prune(
    grown: Grown, X: Floats, y: Floats, weight: Floats, cut_under: int
) -> tuple[Floats, Integers]:
    """Fit a model at each node, and from the leaves up cut each subtree that its root's model can replace.

    A subtree of fewer than ``cut_under`` rows is cut whatever its error.

    Returns
    -------
    models : ndarray of shape (n_nodes, n_columns + 1), with the intercept last.
    column : ``grown.column``, with -1 where a subtree is cut.
    """
    column = grown.column.copy()
    models = np.zeros((len(column), X.shape[1] + 1))
    tested = np.zeros((len(column), X.shape[1]), dtype=np.bool_)
    _fit_and_prune(
        X, y, weight, grown.rows, grown.start, grown.stop, grown.left, cut_under, column, tested, models
    )
    return models, column


@numba.njit(cache=True, nogil=True)
def estimated_error(squares: float, rows: int, parameters: int) -> float:
    """Return the root of a sum of squared residuals, raised for what the parameters have overfitted."""
    factor = (rows + 2 * parameters) / (rows - parameters) if rows > parameters else 10.0
    return factor * np.sqrt(squares)


@numba.njit(cache=True, nogil=True)
def _fit_and_prune(
    X: Floats,
    y: Floats,
    weight: Floats,
    rows: Order,
    start: Integers,
    stop: Integers,
    left: Integers,
    cut_under: int,
    column: Integers,
    tested: NDArray[np.bool_],
    models: Floats,
) -> None:
    squares, parameters = np.empty(len(column)), np.empty(len(column), np.int64)
    inputs = np.empty(X.shape[1], np.int64)
    for node in range(len(column) - 1, -1, -1):
        child, n, v = left[node], stop[node] - start[node], 0
        if child >= 0:
            for j in range(X.shape[1]):
                if j == column[node] or tested[child, j] or tested[child + 1, j]:
                    tested[node, j], inputs[v] = True, j
                    v += 1
        own = rows[start[node] : stop[node]]
        squares[node], parameters[node] = fit_linear(X, y, weight, own, inputs[:v], models[node])
        if child >= 0:
            below, size = squares[child] + squares[child + 1], parameters[child] + parameters[child + 1] + 1
            error = estimated_error(squares[node], n, parameters[node])
            if n < cut_under or error <= estimated_error(below, n, size):
                column[node] = -1
            else:
                squares[node], parameters[node] = below, size


@numba.njit(cache=True, nogil=True)
def fit_linear(
    X: Floats, y: Floats, weight: Floats, rows: Order, inputs: Integers, model: Floats
) -> tuple[float, int]:
    """Write a least-squares fit into ``model``; return its sum of squared residuals and its parameters.

    Inputs are dropped one by one, the least useful first, and the fit of lowest estimated error is kept.
    """
    v = len(inputs)
    mean, products, count = _moments(X, y, weight, rows, inputs)
    exact = EXACT * products[v, v]
    floor, active, terms = np.empty(v), np.empty(v, np.int64), 0
    for k in range(v):
        floor[k] = max(COLLINEAR * products[k, k], CONSTANT * count)
    for k in range(v):
        active[k] = products[k, k] > floor[k]
        if active[k]:
            _sweep(products, k, 1.0)
            terms += 1
    least, squares, parameters = np.inf, 0.0, 0
    while True:
        residual = products[v, v] if products[v, v] > exact else 0.0
        error = estimated_error(residual, len(rows), terms + 1)
        if error <= least:
            least, squares, parameters = error, residual, terms + 1
            model[-1] = mean[v]
            for k in range(v):
                model[inputs[k]] = products[k, v] * active[k]
                model[-1] -= model[inputs[k]] * mean[k]
        if terms == 0:
            return squares, parameters
        weakest, smallest = 0, np.inf
        for k in range(v):
            if active[k]:
                rise = -products[k, v] * products[k, v] / products[k, k]
                if rise < smallest:
                    weakest, smallest = k, rise
        _sweep(products, weakest, -1.0)
        active[weakest] = 0
        terms -= 1


@numba.njit(cache=True, nogil=True)
def _moments(
    X: Floats, y: Floats, weight: Floats, rows: Order, inputs: Integers
) -> tuple[Floats, Floats, float]:
    """Return the means and centred sums of products of the inputs and, last, the target; and the weight."""
    v = len(inputs)
    mean, d, products, count = np.zeros(v + 1), np.empty(v + 1), np.zeros((v + 1, v + 1)), 0.0
    for row in rows:
        count += weight[row]
        share = weight[row] / count
        for a in range(v):
            mean[a] += share * (X[row, inputs[a]] - mean[a])
        mean[v] += share * (y[row] - mean[v])
    for row in rows:
        for a in range(v):
            d[a] = X[row, inputs[a]] - mean[a]
        d[v] = y[row] - mean[v]
        for a in range(v + 1):
            scaled = weight[row] * d[a]
            for b in range(a + 1):
                products[a, b] += scaled * d[b]
    for a in range(v + 1):
        for b in range(a):
            products[b, a] = products[a, b]
    return mean, products, count


@numba.njit(cache=True, nogil=True)
def _sweep(products: Floats, k: int, sign: float) -> None:
    """Take input ``k`` into the regression (``sign`` 1) or out of it (-1), by the sweep operator.

    The last column then holds the coefficients and, in its corner, the sum of squared residuals.
    """
    pivot, line = products[k, k], np.empty(len(products))
    for a in range(len(line)):
        line[a] = products[k, a]
    for a in range(len(line)):
        scaled = line[a] / pivot
        for b in range(len(line)):
            products[a, b] -= scaled * line[b]
    for a in range(len(line)):
        products[a, k] = products[k, a] = sign * line[a] / pivot
    products[k, k] = -1 / pivot

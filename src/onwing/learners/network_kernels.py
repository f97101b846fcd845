"""A network's forward and backward pass, in float32 and without BLAS, whose sums depend on its threads.

Rows come in blocks of ``BLOCK``, each a flat array with one column after another, so every inner loop runs
along rows and is vectorised. Layers are padded with idle nodes to a multiple of ``TILE``. The parameters are
one flat array: for each layer, for each node, its weights and then its bias.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from onwing.learners.base import Floats, Integers

Singles = NDArray[np.float32]

BLOCK, TILE = 256, 4
TANH, LINEAR, GAUSSIAN = range(3)

kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz", "nnan"})
_single = np.float32


def padded(size: int) -> int:
    return -(-size // TILE) * TILE


def blocked(values: Floats) -> Singles:
    """Turn (n_rows, n_columns) into (n_blocks, padded(n_columns) * BLOCK), filled up with zeros."""
    rows, columns = values.shape
    whole, rest = divmod(rows, BLOCK)
    blocks = np.zeros((whole + (rest > 0), padded(columns), BLOCK), np.float32)
    blocks[:whole, :columns] = values[: rows - rest].reshape(whole, BLOCK, columns).transpose(0, 2, 1)
    blocks[whole:, :columns, :rest] = values[rows - rest :].T
    return blocks.reshape(len(blocks), padded(columns) * BLOCK)


def unblocked(blocks: Singles, rows: int, columns: int) -> Floats:
    by_row = blocks.reshape(len(blocks), -1, BLOCK)[:, :columns].transpose(0, 2, 1)
    return by_row.reshape(-1, columns)[:rows].astype(np.float64)


@kernel
def _tanh_fraction(x: Any) -> tuple[Any, Any]:
    """Return the numerator and denominator of Lambert's continued fraction for tanh, cut at seven terms."""
    x = _single(4.5) if x > _single(4.5) else x
    x = _single(-4.5) if x < _single(-4.5) else x
    s = x * x
    above = x * (_single(135135) + s * (_single(17325) + s * (_single(378) + s)))
    return above, _single(135135) + s * (_single(62370) + s * (_single(3150) + s * _single(28)))


@kernel
def _activate(values: Singles, slopes: Singles, first: int, kind: int) -> None:
    """Doubling the fraction's argument gives tanh(x / 2) and exp(-x * x) to float32's precision."""
    if kind == TANH:
        for row in range(BLOCK):
            at = np.uint64(first + row)
            p, q = _tanh_fraction(_single(0.25) * values[at])
            value = _single(2) * p * q / (p * p + q * q)
            values[at], slopes[at] = value, _single(0.5) - _single(0.5) * value * value
    elif kind == GAUSSIAN:
        for row in range(BLOCK):
            at = np.uint64(first + row)
            x = values[at]
            p, q = _tanh_fraction(_single(0.25) * x * x)
            root = (q - p) / (q + p)
            values[at], slopes[at] = root * root, _single(-2) * x * root * root
    else:
        for row in range(BLOCK):
            slopes[np.uint64(first + row)] = 1


@kernel
def _four(values: Singles, first: int, step: int) -> tuple[Any, Any, Any, Any]:
    return (
        values[np.uint64(first)],
        values[np.uint64(first + step)],
        values[np.uint64(first + 2 * step)],
        values[np.uint64(first + 3 * step)],
    )


@kernel
def _plus_dot(total: Any, a: Any, b: Any) -> Any:
    return total + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@kernel
def _plus_scaled(total: Any, a: Any, b: Any) -> Any:
    return total[0] + a * b[0], total[1] + a * b[1], total[2] + a * b[2], total[3] + a * b[3]


@kernel
def _add_product(out: Singles, weights: Singles, out_step: Any, in_step: Any, x: Singles) -> None:
    """Add ``weights @ x`` to ``out``. Swapping the steps transposes the weights."""
    for node in range(0, len(out) // BLOCK, TILE):
        for column in range(0, len(x) // BLOCK, TILE):
            corner = node * out_step + column * in_step
            a, b = _four(weights, corner, in_step), _four(weights, corner + out_step, in_step)
            c = _four(weights, corner + 2 * out_step, in_step)
            d = _four(weights, corner + 3 * out_step, in_step)
            for row in range(BLOCK):
                at = node * BLOCK + row
                given, old = _four(x, column * BLOCK + row, BLOCK), _four(out, at, BLOCK)
                out[np.uint64(at)] = _plus_dot(old[0], a, given)
                out[np.uint64(at + BLOCK)] = _plus_dot(old[1], b, given)
                out[np.uint64(at + 2 * BLOCK)] = _plus_dot(old[2], c, given)
                out[np.uint64(at + 3 * BLOCK)] = _plus_dot(old[3], d, given)


@kernel
def _add_gradient(gradient: Floats, errors: Singles, x: Singles) -> None:
    """Add a layer's gradient, given its inputs and the loss's slope at each node's sum."""
    step, zero = len(x) // BLOCK + 1, _single(0)
    for node in range(0, len(errors) // BLOCK, TILE):
        for column in range(0, step - 1, TILE):
            a = b = c = d = (zero, zero, zero, zero)
            for row in range(BLOCK):
                given, error = _four(x, column * BLOCK + row, BLOCK), _four(errors, node * BLOCK + row, BLOCK)
                a, b = _plus_scaled(a, error[0], given), _plus_scaled(b, error[1], given)
                c, d = _plus_scaled(c, error[2], given), _plus_scaled(d, error[3], given)
            for own in range(TILE):
                at = node * step + column + own
                gradient[at] += a[own]
                gradient[at + step] += b[own]
                gradient[at + 2 * step] += c[own]
                gradient[at + 3 * step] += d[own]
    for node in range(len(errors) // BLOCK):
        total = zero
        for row in range(BLOCK):
            total += errors[np.uint64(node * BLOCK + row)]
        gradient[node * step + step - 1] += total


@kernel
def _forward(
    weights: Singles, sizes: Integers, kinds: Integers, x: Singles, values: Singles, slopes: Singles
) -> Singles:
    """Fill in every node's value and slope for one block, and return the last layer's values."""
    first = at = np.int64(0)
    for layer in range(1, len(sizes)):
        size, step = sizes[layer], sizes[layer - 1] + 1
        out = values[first * BLOCK : (first + size) * BLOCK]
        for node in range(size):
            bias = weights[at + node * step + step - 1]
            for row in range(BLOCK):
                out[np.uint64(node * BLOCK + row)] = bias
        _add_product(out, weights[at:], step, np.int64(1), x)
        for node in range(first, min(first + size, len(kinds))):
            _activate(values, slopes, node * BLOCK, kinds[node])
        x, first, at = out, first + size, at + size * step
    return x


@kernel
def _squared(out: Singles, target: Singles, weight: Singles, errors: Singles) -> float:
    total = _single(0)
    for row in range(BLOCK):
        error = out[row] - target[row]
        errors[row] = weight[row] * error
        total += weight[row] * error * error
    return 0.5 * float(total)


@kernel
def _entropy(out: Singles, target: Singles, weight: Singles, errors: Singles, classes: int) -> float:
    total = 0.0
    for row in range(BLOCK):
        most, mass = out[row], 0.0
        for at in range(row, classes * BLOCK, BLOCK):
            most = out[at] if out[at] > most else most
        for at in range(row, classes * BLOCK, BLOCK):
            errors[at] = np.exp(out[at] - most)
            mass += errors[at]
        for at in range(row, classes * BLOCK, BLOCK):
            errors[at] = weight[row] * (errors[at] / mass - target[at])
            total -= weight[row] * target[at] * (out[at] - most)
        total += weight[row] * np.log(mass)
    return total


@kernel
def outputs(weights: Singles, sizes: Integers, kinds: Integers, X: Singles, out: Singles) -> None:
    """Write the last layer's values to ``out``. ``kinds`` holds each hidden node's activation."""
    values = np.empty((len(kinds) + sizes[-1]) * BLOCK, np.float32)
    slopes = np.empty(len(values), np.float32)
    for block in range(len(X)):
        last = _forward(weights, sizes, kinds, X[block], values, slopes)
        for at in range(len(last)):
            out[block, at] = last[at]


@kernel
def loss(parameters: Floats, sizes: Integers, kinds: Integers, rows: Any, gradient: Floats) -> float:
    """Return the weighted loss, and write its gradient unless that array is empty.

    ``rows`` holds the blocks of inputs, offsets, targets and weights, and the number of outputs. The loss of
    the output plus the offset is half the squared error for one output, and cross-entropy for more.
    """
    X, offset, target, weight, width = rows
    weights = np.empty(len(parameters), np.float32)
    for at in range(len(parameters)):
        weights[at] = parameters[at]
    for at in range(len(gradient)):
        gradient[at] = 0
    length, total = (len(kinds) + sizes[-1]) * BLOCK, 0.0
    values, slopes = np.empty(length, np.float32), np.empty(length, np.float32)
    errors = np.empty(length, np.float32)
    for at in range(length):
        errors[at] = 0
    for block in range(len(X)):
        out, end = _forward(weights, sizes, kinds, X[block], values, slopes), len(kinds) * BLOCK
        for at in range(width * BLOCK):
            out[at] += offset[block, at]
        above, first = errors[end:], len(parameters)
        if width == 1:
            total += _squared(out, target[block], weight[block], above)
        else:
            total += _entropy(out, target[block], weight[block], above, width)
        if not len(gradient):
            continue
        for layer in range(len(sizes) - 1, 1, -1):
            step, start = sizes[layer - 1] + 1, end - sizes[layer - 1] * BLOCK
            first -= sizes[layer] * step
            _add_gradient(gradient[first:], above, values[start:end])
            below, slope = errors[start:end], slopes[start:end]
            for at in range(len(below)):
                below[at] = 0
            _add_product(below, weights[first:], np.int64(1), step, above)
            for at in range(len(below)):
                below[at] *= slope[at]
            above, end = below, start
        _add_gradient(gradient, above, X[block])
    return total

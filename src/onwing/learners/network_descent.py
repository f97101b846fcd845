"""L-BFGS on a network's penalised loss.

SciPy's takes the interpreter lock at every step and sums with BLAS, and its step costs as much as a small
network's gradient. ``benchmarks/network.py`` compares the two.
"""

from typing import Any

import numpy as np

from onwing.learners.base import Floats, Integers
from onwing.learners.network_kernels import kernel, loss

PENALTIES = ("squared", "absolute", "weight_decay", "none")
# The absolute penalty is rounded within about this distance of zero, so that it has a gradient there.
ROUNDING = 0.01
MEMORY, TRIALS = 10, 12
_SUFFICIENT, _TOLERANCE = 1e-4, 1e-6


@kernel
def objective(
    parameters: Floats,
    sizes: Integers,
    kinds: Integers,
    rows: Any,
    penalty: int,
    strength: float,
    gradient: Floats,
) -> float:
    """Return the loss plus the penalty, which spares the biases, and write the gradient."""
    total, first = loss(parameters, sizes, kinds, rows, gradient), 0
    for layer in range(1, len(sizes)):
        for _ in range(sizes[layer]):
            for at in range(first, first + sizes[layer - 1]):
                weight, value, slope = parameters[at], 0.0, 0.0
                square = weight * weight
                if penalty == 0:
                    value, slope = square, 2 * weight
                elif penalty == 1:
                    size = np.sqrt(square + ROUNDING * ROUNDING)
                    value, slope = size - ROUNDING, weight / size
                elif penalty == 2:
                    value, slope = square / (1 + square), 2 * weight / ((1 + square) * (1 + square))
                total += strength * value
                gradient[at] += strength * slope
            first += sizes[layer - 1] + 1
    return total


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for at in range(len(a)):
        total += a[at] * b[at]
    return total


@kernel
def _combine(out: Floats, a: Floats, factor: float, b: Floats) -> None:
    for at in range(len(out)):
        out[at] = a[at] + factor * b[at]


@kernel
def _add(out: Floats, factor: float, a: Floats) -> None:
    for at in range(len(out)):
        out[at] += factor * a[at]


@kernel
def descend(
    parameters: Floats, sizes: Integers, kinds: Integers, rows: Any, penalty: int, strength: float, steps: int
) -> float:
    """Improve the parameters in place by at most so many steps, and return the objective."""
    n = len(parameters)
    moves, changes = np.empty((MEMORY, n), np.float64), np.empty((MEMORY, n), np.float64)
    curvatures, shares = np.empty(MEMORY, np.float64), np.empty(MEMORY, np.float64)
    gradient, next_gradient = np.empty(n, np.float64), np.empty(n, np.float64)
    uphill, trial = np.empty(n, np.float64), np.empty(n, np.float64)
    value = objective(parameters, sizes, kinds, rows, penalty, strength, gradient)
    known, stored, scale, stalls = 0, 0, 1.0, 0
    for _ in range(steps):
        _combine(uphill, gradient, 0.0, gradient)
        for age in range(known):
            own = (stored - 1 - age) % MEMORY
            shares[own] = _dot(moves[own], uphill) / curvatures[own]
            _add(uphill, -shares[own], changes[own])
        for at in range(n):
            uphill[at] *= scale
        for age in range(known - 1, -1, -1):
            own = (stored - 1 - age) % MEMORY
            _add(uphill, shares[own] - _dot(changes[own], uphill) / curvatures[own], moves[own])
        # A step of bounded length keeps every sum far from float32's overflow.
        slope, length = _dot(gradient, uphill), min(1.0, 10 / (np.sqrt(_dot(uphill, uphill)) + 1e-30))
        for _ in range(TRIALS):
            _combine(trial, parameters, -length, uphill)
            next_value = objective(trial, sizes, kinds, rows, penalty, strength, next_gradient)
            if next_value < value - _SUFFICIENT * length * slope:
                break
            length *= 0.3
        else:
            break
        own = stored % MEMORY
        _combine(moves[own], trial, -1.0, parameters)
        _combine(changes[own], next_gradient, -1.0, gradient)
        curvatures[own], change = _dot(moves[own], changes[own]), _dot(changes[own], changes[own])
        if curvatures[own] > 1e-10 * change > 0:
            known, stored, scale = min(known + 1, MEMORY), stored + 1, curvatures[own] / change
        else:
            known, scale = 0, 2 * scale
        stalls = stalls + 1 if value - next_value < _TOLERANCE * value else 0
        value, gradient, next_gradient = next_value, next_gradient, gradient
        _combine(parameters, trial, 0.0, trial)
        if stalls == 3:
            break
    return value

"""L-BFGS on a network's penalised loss.

SciPy's takes the interpreter lock at every step and sums with BLAS, and its step costs as much as a small
network's gradient.
"""

from typing import Any, NamedTuple

import numpy as np

from onwing.learners.base import Floats, Integers
from onwing.learners.lanes import kernel
from onwing.learners.network_kernels import loss

PENALTIES = ("squared", "absolute", "weight_decay", "none")
# The absolute penalty is rounded within about this distance of zero, so that it has a gradient there.
ROUNDING = 0.01
MEMORY, TRIALS = 10, 12
_SUFFICIENT, _TOLERANCE = 1e-4, 1e-6


class History(NamedTuple):
    """The last steps of a descent, from which the next descent on a like objective takes its curvature.

    ``state`` holds how many are known, how many were ever stored, and the scale of the first guess.
    """

    moves: Floats
    changes: Floats
    curvatures: Floats
    state: Floats

    @classmethod
    def empty(cls, parameters: int) -> "History":
        moves, changes = np.zeros((2, MEMORY, parameters))
        return cls(moves, changes, np.zeros(MEMORY), np.array([0.0, 0.0, 1.0]))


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
    """Four sums run side by side, as the parameters come in fours."""
    p = q = r = s = 0.0
    for four in range(len(a) // 4):
        at = 4 * four
        p, q = p + a[at] * b[at], q + a[at + 1] * b[at + 1]
        r, s = r + a[at + 2] * b[at + 2], s + a[at + 3] * b[at + 3]
    return (p + q) + (r + s)


@kernel
def _combine(out: Floats, a: Floats, factor: float, b: Floats) -> None:
    for at in range(len(out)):
        out[at] = a[at] + factor * b[at]


@kernel
def _add(out: Floats, factor: float, a: Floats) -> None:
    for at in range(len(out)):
        out[at] += factor * a[at]


@kernel
def _guess(out: Floats, metric: Floats, nodes: int, a: Floats) -> None:
    """Multiply by the first guess at the inverse curvature: ``metric`` for the first nodes, and else 1."""
    size = len(metric)
    for at in range(len(a)):
        out[at] = 0.0 if at < nodes * size else a[at]
    for node in range(nodes):
        own = out[node * size : (node + 1) * size]
        for column in range(size):
            factor = a[node * size + column]
            for at in range(size):
                own[at] += factor * metric[column, at]


@kernel
def descend(
    parameters: Floats,
    sizes: Integers,
    kinds: Integers,
    rows: Any,
    penalty: int,
    strength: float,
    steps: int,
    metric: Floats,
    history: Any,
) -> float:
    """Improve the parameters in place by at most so many steps, and return the objective.

    ``metric`` may be empty. See :mod:`~onwing.learners.network_metric`, and :class:`History`.
    """
    n, (moves, changes, curvatures, state) = len(parameters), history
    shares = np.empty(MEMORY, np.float64)
    gradient, next_gradient = np.empty(n, np.float64), np.empty(n, np.float64)
    uphill, trial = np.empty(n, np.float64), np.empty(n, np.float64)
    value = objective(parameters, sizes, kinds, rows, penalty, strength, gradient)
    known, stored, scale, stalls = int(state[0]), int(state[1]), state[2], 0
    for _ in range(steps):
        _combine(uphill, gradient, 0.0, gradient)
        for age in range(known):
            own = (stored - 1 - age) % MEMORY
            shares[own] = _dot(moves[own], uphill) / curvatures[own]
            _add(uphill, -shares[own], changes[own])
        _guess(trial, metric, sizes[1], uphill)
        for at in range(n):
            uphill[at] = scale * trial[at]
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
            known, scale = 0, 1.0
            break
        own = stored % MEMORY
        _combine(moves[own], trial, -1.0, parameters)
        _combine(changes[own], next_gradient, -1.0, gradient)
        _guess(uphill, metric, sizes[1], changes[own])
        curvatures[own], change = _dot(moves[own], changes[own]), _dot(changes[own], uphill)
        if curvatures[own] > 1e-10 * change > 0:
            known, stored, scale = min(known + 1, MEMORY), stored + 1, curvatures[own] / change
        else:
            known, scale = 0, 2 * scale
        stalls = stalls + 1 if value - next_value < _TOLERANCE * value else 0
        value, gradient, next_gradient = next_value, next_gradient, gradient
        _combine(parameters, trial, 0.0, trial)
        if stalls == 3:
            break
    state[0], state[1], state[2] = known, stored, scale
    return value

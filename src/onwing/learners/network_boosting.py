"""Boosting small networks, with the penalty's weight and their number chosen by validation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from onwing.learners.base import Integers
from onwing.learners.network_descent import PENALTIES, descend
from onwing.learners.network_kernels import Singles, loss
from onwing.learners.network_layers import Layers
from onwing.learners.network_options import NetworkOptions

STRENGTHS = (3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6)
STAGE_PATIENCE, COMPONENT_PATIENCE = 2, 6
_NO_GRADIENT = np.empty(0)


class Rows(NamedTuple):
    """Blocks for the kernels. The weights sum to 1, and ``offset`` is what earlier components predict."""

    X: Singles
    offset: Singles
    target: Singles
    weight: Singles
    width: int


class Component(NamedTuple):
    error: float
    layers: Layers
    strength: float


class Boosted(NamedTuple):
    layers: Layers
    components: int
    strength: float


def boost(
    blocks: Callable[[Integers], Rows],
    train: Integers,
    held: Integers,
    inputs: int,
    options: NetworkOptions,
    rng: np.random.Generator,
) -> Boosted:
    """Fit on the rows ``train``, and keep the sum of components that does best on the rows ``held``."""
    validation, rate, kinds = blocks(held), options.learning_rate, options.kinds()
    parts: list[Component] = []
    best = 0
    for number in range(options.components):
        if len(train) > options.component_rows:
            rows = blocks(np.sort(rng.choice(train, options.component_rows, replace=False)))
            if parts:
                rows.offset[:] += Layers.merged([own.layers for own in parts], [rate] * number).outputs(
                    rows.X
                )
        elif parts:
            rows.offset[:] += rate * parts[-1].layers.outputs(rows.X)
        else:
            rows = blocks(train)
        if parts:
            validation.offset[:] += rate * parts[-1].layers.outputs(validation.X)
        starts = [Layers.random(inputs, kinds, rows.width, rng) for _ in range(options.tours)]
        tours = [_component(start, rows, validation, options) for start in starts]
        parts.append(min(tours, key=lambda tour: tour.error))
        if parts[-1].error < parts[best].error:
            best = number
        if number - best >= COMPONENT_PATIENCE:
            break
    layers = Layers.merged([own.layers for own in parts[: best + 1]], [rate] * best + [1.0])
    return Boosted(layers, best + 1, parts[best].strength)


def _component(start: Layers, rows: Rows, validation: Rows, options: NetworkOptions) -> Component:
    """Descend in stages, each with a weaker penalty unless its weight is given, and keep the best stage."""
    given = 0.0 if options.penalty == "none" else options.penalty_weight
    initial, sizes, kinds = start.packed()
    parameters, penalty = initial.copy(), PENALTIES.index(options.penalty)
    least, kept, chosen, stale = np.inf, initial, 0.0, 0
    for strength in STRENGTHS if given is None else [float(given)] * len(STRENGTHS):
        descend(parameters, sizes, kinds, tuple(rows), penalty, strength, options.stage_steps)
        error = loss(parameters, sizes, kinds, tuple(validation), _NO_GRADIENT)
        stale += 1
        if error < least:
            least, kept, chosen, stale = error, parameters.copy(), strength, 0
        if stale >= STAGE_PATIENCE:
            break
        if given is None:
            # A node that the stronger penalty has driven to zero has no gradient to bring it back.
            parameters += 0.01 * initial
    return Component(least, start.unpacked(kept), chosen)

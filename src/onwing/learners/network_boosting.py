"""Boosting small networks, with their number chosen by validation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from onwing.learners.base import Integers, thinned
from onwing.learners.network_layers import Layers, Packed
from onwing.learners.network_metric import input_metric
from onwing.learners.network_options import NetworkOptions
from onwing.learners.network_path import Path, Stage, refitted, strength
from onwing.learners.network_rows import Rows

COMPONENT_PATIENCE = 6
# A component starts from the one so many before it, so that as many unlike solutions take turns.
CHAINS = 5
# Components start on so many rows, and take ``GROWTH`` times more whenever validation confirms no more
# than ``CONFIRMED`` of one's gain. They take turns at the parts of a pool that is ``POOL`` times larger.
FIRST_ROWS, GROWTH, CONFIRMED, POOL = 4096, 4, 0.6, 4


class Boosted(NamedTuple):
    layers: Layers
    components: int
    strength: float


class _Drawn(NamedTuple):
    """Rows in a random order, of which a component takes ``size``, and the rows that validate it."""

    pool: Rows
    validation: Rows
    size: int

    def plus(self, networks: list[Packed]) -> "_Drawn":
        """Return these rows with some networks' outputs added to their offsets."""
        return _Drawn(self.pool.plus(networks), self.validation.plus(networks), self.size)


def boost(
    blocks: Callable[[Integers], Rows],
    train: Integers,
    held: Integers,
    inputs: int,
    options: NetworkOptions,
    rng: np.random.Generator,
) -> Boosted:
    """Fit on the rows ``train``, and keep the sum of components that does best on the rows ``held``."""
    most, plain = min(options.component_rows, len(train)), options.components == 1

    def draw(size: int) -> _Drawn:
        pool = rng.choice(train, min(len(train), size if plain else POOL * size), replace=False)
        judged = thinned(len(held), min(max(2 * size, FIRST_ROWS), options.component_rows))
        return _Drawn(blocks(pool), blocks(held[judged]), size)

    def start() -> Layers:
        return Layers.random(inputs, options.kinds(), fresh.pool.width, rng, 1.0 if plain else 0.5)

    # The same rows, with as offsets what all components predict, what those before the best do, and nothing.
    drawn = before_best = fresh = draw(most if plain else min(FIRST_ROWS, most))
    metric, shape = input_metric(fresh.pool), start()
    parts: list[Stage] = []
    scaled: list[Packed] = []
    best = 0
    while len(parts) < min(options.components, best + COMPONENT_PATIENCE + 1):
        path = Path(drawn.pool.part(drawn.size, len(parts)), drawn.validation, options, metric)
        tours = _warm_tour(path, parts[-CHAINS]) if len(parts) >= CHAINS else []
        tours += [path.cold(start().packed()) for _ in range(options.tours - len(tours))]
        part = min(tours, key=lambda tour: tour.error)
        if drawn.size < most and not _is_confirmed(part, path):
            fresh = draw(min(GROWTH * drawn.size, most))
            before_best = fresh.plus(scaled[:best])
            drawn = before_best.plus(scaled[best:])
            continue
        parts.append(part)
        if part.error < parts[best].error:
            best, before_best = len(parts) - 1, drawn
        scaled.append(part.network.scaled(options.learning_rate))
        drawn = drawn.plus(scaled[-1:])
    last = parts[best]
    if not plain:
        # The last component is not scaled, so it is worth the whole pool.
        path = Path(before_best.pool, before_best.validation, options, metric)
        longer = path.warm(last.network, last)
        last = longer if longer.error < last.network.loss(path.validation) else last
    kept = [shape.unpacked(own.parameters) for own in (*scaled[:best], last.network)]
    layers = Layers.merged(kept, [1.0] * len(kept))
    if options.refit and best:
        layers = refitted(layers, fresh.pool, fresh.validation, options)
    return Boosted(layers, len(kept), strength(options, last.number))


def _is_confirmed(part: Stage, path: Path) -> bool:
    """Whether the validation rows show enough of the gain on the rows that were fitted."""
    gain = path.rows.loss() - part.network.loss(path.rows)
    return path.validation.loss() - part.error > CONFIRMED * gain


def _warm_tour(path: Path, before: Stage) -> list[Stage]:
    """Start from an earlier component, shrunk as the residuals have since, unless it no longer helps."""
    start = before.network.scaled((1 - path.options.learning_rate) ** CHAINS)
    return [path.warm(start, before)] if start.loss(path.rows) < path.rows.loss() else []

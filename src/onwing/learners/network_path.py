"""Descents along the path of a falling penalty, of which validation keeps the best stage."""

from collections.abc import Iterator
from typing import NamedTuple

from onwing.learners.base import Floats
from onwing.learners.network_descent import PENALTIES, History, descend
from onwing.learners.network_layers import Layers, Packed
from onwing.learners.network_metric import inverse, moments
from onwing.learners.network_options import NetworkOptions
from onwing.learners.network_rows import Rows

STRENGTHS = (3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6)
STAGE_PATIENCE, WARM_STAGES, REFIT_STEPS = 2, 2, 4


class Stage(NamedTuple):
    """A network after a stage, and its loss on the validation rows."""

    error: float
    network: Packed
    number: int
    history: History


class Path(NamedTuple):
    """``metric`` is the first guess at the inverse curvature of the layer on the inputs."""

    rows: Rows
    validation: Rows
    options: NetworkOptions
    metric: Floats

    def cold(self, start: Packed) -> Stage:
        """Descend from a random start, from the strongest penalty on."""
        # A node that the stronger penalty has driven to zero has no gradient to bring it back.
        nudge = 0.01 * start.parameters if strength(self.options, 0) != strength(self.options, 1) else 0.0
        return _best(self._stages(start, History.empty(len(start.parameters)), range(len(STRENGTHS)), nudge))

    def warm(self, start: Packed, before: Stage) -> Stage:
        """Descend from near an earlier result, with its curvature and at about its penalty."""
        first = min(max(0, before.number - 1), len(STRENGTHS) - WARM_STAGES)
        return _best(self._stages(start, before.history, range(first, first + WARM_STAGES), 0.0))

    def _stages(
        self, network: Packed, history: History, numbers: range, nudge: Floats | float
    ) -> Iterator[Stage]:
        for number in numbers:
            stage = self.stage(network, history, number, self.options.stage_steps)
            yield stage
            network = Packed(stage.network.parameters + nudge, network.sizes, network.kinds)

    def stage(self, start: Packed, history: History, number: int, steps: int) -> Stage:
        network = Packed(start.parameters.copy(), start.sizes, start.kinds)
        penalty = PENALTIES.index(self.options.penalty), strength(self.options, number)
        descend(*network, tuple(self.rows), *penalty, steps, self.metric, tuple(history))
        return Stage(network.loss(self.validation), network, number, history)


def strength(options: NetworkOptions, stage: int) -> float:
    """Return the penalty's weight in a stage."""
    given = 0.0 if options.penalty == "none" else options.penalty_weight
    return STRENGTHS[stage] if given is None else float(given)


def refitted(layers: Layers, rows: Rows, validation: Rows, options: NetworkOptions) -> Layers:
    """Correct all output weights together, if that validates better. The penalty is on the correction."""
    last = Layers(layers.matrices[-1:], [])

    def on_nodes(own: Rows) -> Rows:
        nodes = layers.outputs(own.X, -2)
        return own._replace(X=nodes, offset=own.offset + last.outputs(nodes))

    rows, validation = on_nodes(rows), on_nodes(validation)
    correction, products = Layers([0 * layers.matrices[-1]], []), moments(rows, 16)

    def stages(line: Packed) -> Iterator[Stage]:
        yield Stage(line.loss(validation), line, 0, History.empty(0))
        for number in range(len(STRENGTHS)):
            # For squared error and the squared penalty, this is all but Newton's step.
            path = Path(rows, validation, options, inverse(products, 2 * strength(options, number) + 1e-5))
            stage = path.stage(line, History.empty(len(line.parameters)), number, REFIT_STEPS)
            yield stage
            line = stage.network

    (found,) = correction.unpacked(_best(stages(correction.packed())).network.parameters).matrices
    return Layers([*layers.matrices[:-1], layers.matrices[-1] + found], layers.kinds)


def _best(stages: Iterator[Stage]) -> Stage:
    best, stale = next(stages), 0
    for stage in stages:
        best, stale = (stage, 0) if stage.error < best.error else (best, stale + 1)
        if stale >= STAGE_PATIENCE:
            break
    return best

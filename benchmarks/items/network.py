"""The default boosted network beside scikit-learn's MLP, at equal held-out error, each on one thread.

The network's error is its mean over some seeds. The MLP is the fastest of several shapes, solvers and
subsets of the rows to reach it. It gets standardised float32 and is stopped where it first gets there,
all at no cost to it.
"""

import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import Clock, Comparison, Peer
from samples import Input, MadeUp, both_errors, friedman_1, friedman_3, rmse, smooth, wear
from threadpoolctl import threadpool_limits

from onwing.learners.base import Sample
from onwing.learners.standardiser import Standardiser

SHAPES = {
    "small": [(smooth, 2_000, 12), (wear, 6_000, 30), (friedman_1, 10_000, 15), (friedman_3, 20_000, 8)],
    "large": [(smooth, 300_000, 30), (wear, 500_000, 40)],
}
# Solver, activation, nodes and learning rate.
LBFGS = [("lbfgs", "tanh", nodes, 0.001) for nodes in (8, 16)]
ADAM = [("adam", "relu", 100, rate) for rate in (0.001, 0.01)]
ADAM += [("adam", "tanh", 32, rate) for rate in (0.003, 0.01)]
SUBSETS = (10_000, 30_000, 100_000)
# The search for an MLP gives up at ``LONGEST`` times the network's time.
SEEDS, LONGEST = 5, 6
# L-BFGS cannot be resumed, so it is fitted afresh with so many times more iterations.
LONGER = 1.25


class Mlp(NamedTuple):
    solver: str
    activation: str
    nodes: int
    rate: float
    rows: int
    iterations: int = 1

    def model(self) -> Any:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        warnings.simplefilter("ignore", ConvergenceWarning)
        return MLPRegressor(
            hidden_layer_sizes=(self.nodes,),
            activation=self.activation,
            solver=self.solver,
            learning_rate_init=self.rate,
            alpha=1 if self.solver == "lbfgs" else 1e-4,
            max_iter=self.iterations,
            n_iter_no_change=self.iterations,
            tol=0,
            random_state=np.random.RandomState(0),
        )

    def describe(self) -> str:
        return (
            f"MLP, {self.nodes} {self.activation}, {self.iterations} of {self.solver} on {self.rows:,} rows"
        )


class Prepared:
    """An input as the MLP likes it: shuffled, standardised, and in float32."""

    def __init__(self, sample: Sample, new: Sample) -> None:
        some = sample.take(np.random.default_rng(0).permutation(len(sample.y))[: max(SUBSETS)])
        by, self.new, self.centre, self.scale = Standardiser.fit(some.X), new, some.mean, some.deviation
        self.X, self.new_X = by.transform(some.X).astype(np.float32), by.transform(new.X).astype(np.float32)
        self.y = ((some.y - self.centre) / self.scale).astype(np.float32)

    def fit(self, mlp: Mlp) -> Any:
        return mlp.model().fit(self.X[: mlp.rows], self.y[: mlp.rows])

    def error(self, model: Any) -> float:
        return rmse(self.centre + self.scale * model.predict(self.new_X), self.new)


def comparisons(size: str, seed: int, scratch: Path):
    return (race(MadeUp.about(*shape, seed)) for shape in SHAPES[size])


def race(given: Input) -> Comparison:
    sample, new = given.load()
    with threadpool_limits(1):
        times, models = zip(*(_timed(partial(_network, sample, seed)) for seed in range(SEEDS)), strict=True)
        error = statistics.mean(rmse(model.predict(new.X), new) for model in models)
        mlp, reaches = _fastest(Prepared(sample, new), error, LONGEST * statistics.median(times))
    name = mlp.describe() + ("" if reaches else f"; none errs as little in {LONGEST} times our time")
    peer = Peer(name, partial(theirs, given, mlp), 2 if reaches else None, both_errors)
    return Comparison("The boosted network", given.describe(), partial(ours, given), [peer])


def ours(given: Input, clock: Clock) -> float:
    (sample, new), seeds = given.load(), cycle(range(SEEDS))
    with threadpool_limits(1):
        clock(lambda: _network(sample, next(seeds)))
    return statistics.mean(rmse(_network(sample, seed).predict(new.X), new) for seed in range(SEEDS))


def theirs(given: Input, mlp: Mlp, clock: Clock) -> float:
    prepared = Prepared(*given.load())
    with threadpool_limits(1):
        return prepared.error(clock(partial(prepared.fit, mlp)))


def _network(sample: Sample, seed: int) -> Any:
    from onwing.learners import BoostedNetworkRegressor

    return BoostedNetworkRegressor(random_state=seed).fit(sample.X, sample.y, groups=sample.groups)


def _fastest(prepared: Prepared, goal: float, least: float) -> tuple[Mlp, bool]:
    """Return the fastest MLP that reaches an error in under ``least`` seconds, or else the closest."""
    subsets, found, missed = sorted({min(len(prepared.y), most) for most in SUBSETS}), None, []
    for settings, rows in (*product(LBFGS, subsets[:2]), *product(ADAM, subsets[-2:])):
        for mlp, seconds, model in _longer_and_longer(prepared, Mlp(*settings, rows)):
            if (error := prepared.error(model)) <= goal:
                mlp = _shortest(prepared, mlp, goal) if mlp.solver == "lbfgs" else mlp
                # ``partial_fit`` checks its input anew each time, so what counts is a whole fit.
                if (seconds := _timed(partial(prepared.fit, mlp))[0]) < least:
                    least, found = seconds, mlp
                break
            missed.append((error, mlp))
            if seconds > LONGER * least:
                break
    return (found, True) if found else (min(missed)[1], False)


def _shortest(prepared: Prepared, mlp: Mlp, goal: float) -> Mlp:
    """Take back what the last lengthening overshot, to within a quarter of it."""
    shorter = (mlp._replace(iterations=round(mlp.iterations / LONGER**back)) for back in (0.75, 0.5, 0.25))
    return next((own for own in shorter if prepared.error(prepared.fit(own)) <= goal), mlp)


def _longer_and_longer(prepared: Prepared, mlp: Mlp) -> Iterator[tuple[Mlp, float, Any]]:
    """Yield settings with ever more iterations, about how long their fit takes, and its model."""
    total, model = 0.0, mlp.model()
    for step in count(1):
        if mlp.solver == "lbfgs":
            mlp = mlp._replace(iterations=round(16 * LONGER**step))
            total, model = _timed(partial(prepared.fit, mlp))
        else:
            mlp = mlp._replace(iterations=step)
            total += _timed(partial(model.partial_fit, prepared.X[: mlp.rows], prepared.y[: mlp.rows]))[0]
        yield mlp, total, model
        if mlp.solver == "lbfgs" and model.n_iter_ < mlp.iterations:
            return


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, result

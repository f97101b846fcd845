"""The network's speed, in processor time on one thread, and the fusion's error.

mlp        The default estimator's fit, and the fastest fit of scikit-learn's MLP that reaches its held-out
           error. The MLP tries several shapes, solvers and subsets of the rows. It gets standardised float32,
           and is stopped where it first reaches that error, all at no cost to it.
fusion     The held-out error of the forest, the network, their fusion and stacking.
optimiser  Its L-BFGS beside SciPy's, on one objective.
large      The defaults on 3.5 M x 45, and the memory that they take beyond the input.
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count, product
from pathlib import Path
from typing import Any

import numpy as np
from network_inputs import TEST_ROWS, cmapss, friedman_1, friedman_3, made_up, smooth, stepped, wear
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

from onwing.learners import BoostedNetworkRegressor
from onwing.learners.base import Sample
from onwing.learners.fusion import fit_fusion, fit_stack
from onwing.learners.network import NetworkOptions, fit_network
from onwing.learners.network_descent import History, descend, objective
from onwing.learners.network_kernels import blocked
from onwing.learners.network_layers import Layers
from onwing.learners.standardiser import Standardiser
from onwing.study.second_paper import FOREST

RACES = [
    (smooth, 2_000, 12),
    (wear, 6_000, 30),
    (friedman_1, 10_000, 15),
    (friedman_3, 20_000, 8),
    (smooth, 300_000, 30),
    (wear, 500_000, 40),
]
FUSIONS = [(smooth, 6_000, 12), (stepped, 6_000, 12), (friedman_3, 6_000, 8)]
ADAMS = [("relu", 100, 0.001), ("relu", 100, 0.01), ("tanh", 32, 0.003), ("tanh", 32, 0.01)]
# The network's error is a mean over ``SEEDS`` fits. The MLP gives up at ``LONGEST`` times their time.
SEEDS, LONGEST = 5, 6


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.process_time()
    result = function(*arguments)
    return time.process_time() - started, result


def rmse(predicted: np.ndarray, new: Sample) -> float:
    return float(np.sqrt(np.mean((predicted - new.y) ** 2)))


def attempts(model: MLPRegressor, X: np.ndarray, y: np.ndarray) -> Iterator[float]:
    """Fit the model for longer and longer, and yield about how long such a fit takes."""
    seconds = 0.0
    for step in count(1):
        if model.solver == "lbfgs":
            yield timed(model.set_params(max_iter=round(16 * 1.25**step)).fit, X, y)[0]
            if model.n_iter_ < model.max_iter:
                return
        else:
            seconds += timed(model.set_params(max_iter=step).partial_fit, X, y)[0]
            yield seconds


def fastest_mlp(
    sample: Sample, new: Sample, goal: float, least: float
) -> tuple[Callable[[], Any], str] | None:
    """Return the fastest fit that reaches an error in under ``least`` seconds, and its settings."""
    by, order = Standardiser.fit(sample.X[:30_000]), np.random.default_rng(0).permutation(len(sample.y))
    X, new_X = by.transform(sample.X)[order].astype(np.float32), by.transform(new.X).astype(np.float32)
    centre, scale = sample.y.mean(), sample.y.std()
    y, found = ((sample.y[order] - centre) / scale).astype(np.float32), None
    subsets = sorted({min(len(y), most) for most in (10_000, 30_000, 100_000)})
    settings = [
        *product([("lbfgs", "tanh", nodes, 0.001) for nodes in (8, 16)], subsets[:2]),
        *product([("adam", *adam) for adam in ADAMS], subsets[-2:]),
    ]
    for (solver, activation, nodes, rate), rows in settings:
        model = MLPRegressor(
            hidden_layer_sizes=(nodes,),
            activation=activation,
            solver=solver,
            learning_rate_init=rate,
            alpha=1 if solver == "lbfgs" else 1e-4,
            tol=0,
            random_state=0 if solver == "lbfgs" else np.random.RandomState(0),
        )
        for seconds in attempts(model, X[:rows], y[:rows]):
            if rmse(centre + scale * model.predict(new_X), new) <= goal:
                # ``partial_fit`` checks its input anew each time, so what counts is a whole fit.
                fit = partial(model.fit, X[:rows], y[:rows])
                if (seconds := timed(fit)[0]) < least:
                    least, found = (
                        seconds,
                        (fit, f"{nodes} {activation}, {solver}, {model.max_iter}, {rows:,} rows"),
                    )
                break
            if seconds > 1.25 * least:
                break
    return found


def mlp(seed: int, folder: Path | None) -> None:
    print(
        "| Input | RMSE | Network | MLP | Ratio | Its nodes, solver, iterations and rows |\n"
        + "|---" * 6
        + "|"
    )
    for name, sample, new in chain(made_up(RACES, seed), cmapss(folder, seed)):
        given = (sample.X, sample.y, None, sample.groups)
        fits = [partial(BoostedNetworkRegressor(random_state=own).fit, *given) for own in range(SEEDS)]
        times, models = zip(*map(timed, fits), strict=True)
        goal, ours = np.mean([rmse(model.predict(new.X), new) for model in models]), np.median(times)
        outcome = f"not reached | over {LONGEST} |"
        if found := fastest_mlp(sample, new, goal, LONGEST * ours):
            # By turns, so that other work on the machine slows both alike.
            ours, theirs = np.median([(timed(fit)[0], timed(found[0])[0]) for fit in fits], axis=0)
            outcome = f"{theirs:.3f} s | {theirs / ours:.1f} | {found[1]}"
        print(
            f"| {name}, {len(sample.y):,} x {sample.X.shape[1]} | {goal:.3f} | {ours:.3f} s | {outcome} |",
            flush=True,
        )


def fusion(seed: int, folder: Path | None) -> None:
    print("| Input | Forest | Network | Fusion | Stacking | The forest's share |\n" + "|---" * 6 + "|")
    for name, sample, new in chain(made_up(FUSIONS, seed), cmapss(folder, seed)):
        stack, fused = fit_stack(sample, FOREST, seed=seed), fit_fusion(sample, FOREST, seed=seed)[0]
        errors = (
            f"{rmse(own.predict(new.X), new):.3f}" for own in (stack.forest, stack.network, fused, stack)
        )
        shape = f"{len(sample.y):,} x {sample.X.shape[1]}"
        print(f"| {name}, {shape} | {' | '.join(errors)} | {stack.share:.2f} |", flush=True)


def optimiser(seed: int, _: Path | None) -> None:
    rng = np.random.default_rng(seed)
    print("| Nodes | Ours, 100 steps | Objective | SciPy's | Objective |\n|---|---|---|---|---|")
    sample = smooth(7_000, 40, rng)
    y = sample.y[:, None]
    rows = (*map(blocked, (sample.X, 0 * y, y, np.full_like(y, 1 / len(y)))), 1)

    def evaluate(problem: tuple[Any, ...], parameters: np.ndarray) -> tuple[float, np.ndarray]:
        gradient = np.empty_like(parameters)
        return objective(parameters, *problem, gradient), gradient

    scipys = partial(minimize, jac=True, method="L-BFGS-B", options={"maxiter": 100, "ftol": 0, "gtol": 0})
    for nodes in (3, 32):
        found = []
        for _ in range(9):
            start, sizes, kinds = Layers.random(40, NetworkOptions(nodes).kinds(), 1, rng).packed()
            problem = (sizes, kinds, rows, 0, 1e-4)
            seconds, result = timed(scipys, partial(evaluate, problem), start)
            found.append(
                [
                    *timed(descend, start, *problem, 100, np.empty((0, 0)), tuple(History.empty(len(start)))),
                    seconds,
                    result.fun,
                ]
            )
        print("| {} | {:.4f} s | {:.4f} | {:.4f} s | {:.4f} |".format(nodes, *np.median(found, axis=0)))


def large(seed: int, _: Path | None) -> None:
    rng = np.random.default_rng(seed)
    sample, new = smooth(3_500_000, 45, rng), smooth(TEST_ROWS, 45, rng)
    tracemalloc.start()
    seconds, network = timed(fit_network, sample)
    peak, error = tracemalloc.get_traced_memory()[1], rmse(network.predict(new.X), new)
    print(f"{seconds:.1f} s, {peak / 1e6:.0f} MB beyond X's {sample.X.nbytes / 1e6:.0f}, RMSE {error:.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (mlp, fusion, optimiser, large)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=parts)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("--cmapss", type=Path, help="NASA's folder, to add FD001 and FD002 to mlp and fusion")
    given = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    # Numba compiles, or reads its cache, before anything is timed.
    first = smooth(5_000, 5, np.random.default_rng(0))
    BoostedNetworkRegressor().fit(first.X, first.y, groups=first.groups)
    with threadpool_limits(1):
        parts[given.what](given.seed, given.cmapss)

"""The boosted network of the second paper, NTanH(3)NBoost(20) by default. See docs/learners.md."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from onwing.learners.base import Floats, Integers, Sample, thinned
from onwing.learners.network_boosting import boost
from onwing.learners.network_kernels import BLOCK, blocked, unblocked
from onwing.learners.network_layers import Layers
from onwing.learners.network_options import NetworkOptions, validation_sets
from onwing.learners.network_rows import Rows, extremes, standardised
from onwing.learners.standardiser import Standardiser

__all__ = ["Network", "NetworkOptions", "fit_network", "fit_validated"]

CHUNK_ROWS, SCALING_ROWS, PREDICTED_ROWS = 16 * BLOCK, 4096, 20_000


@dataclass(frozen=True)
class Network:
    """A fitted network, with its components merged.

    Attributes
    ----------
    centre, scale : the output is ``centre + scale *`` the layers'. For classes that is a logit for each.
    components, penalty_weights : for each fold, how many components were kept, and the last one's weight.
    effects : for each column that it uses, the mean square by which the output moves without it.
    """

    standardiser: Standardiser
    layers: Layers
    centre: Floats
    scale: float
    components: list[int]
    penalty_weights: list[float]
    effects: dict[int, float]

    @property
    def leaves(self) -> int:
        return 0

    def predict(self, X: Floats) -> Floats:
        """Return shape (n_rows,), or for classes their probabilities, of shape (n_rows, n_classes)."""
        return self._predict(X, np.arange(len(X)))

    def _predict(self, X: Floats, rows: Integers) -> Floats:
        out = np.empty((len(rows), len(self.centre)))
        for first in range(0, len(rows), CHUNK_ROWS):
            own = rows[first : first + CHUNK_ROWS]
            found = self.layers.outputs(standardised(X, own, self.standardiser))
            out[first : first + CHUNK_ROWS] = unblocked(found, len(own), out.shape[1])
        out = self.centre + self.scale * out
        return out[:, 0] if len(self.centre) == 1 else softmax(out, axis=1)

    def contributions(self) -> dict[int, float]:
        return dict(self.effects)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "standardiser": self.standardiser.to_json(),
            "layers": self.layers.to_json(),
            "centre": self.centre.tolist(),
            "effects": [list(pair) for pair in self.effects.items()],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            Standardiser.from_json(stored["standardiser"]),
            Layers.from_json(stored["layers"]),
            np.array(stored["centre"]),
            stored["scale"],
            stored["components"],
            stored["penalty_weights"],
            dict(stored["effects"]),
        )


def fit_network(sample: Sample, options: NetworkOptions = NetworkOptions(), seed: int = 0) -> Network:
    """Fit a regression network, on the calling thread."""
    return fit_validated(sample, options, seed)[0]


def fit_validated(
    sample: Sample,
    options: NetworkOptions = NetworkOptions(),
    seed: int = 0,
    classes: int = 1,
    sets: list[NDArray[np.bool_]] | None = None,
) -> tuple[Network, Floats]:
    """Return a network, and each validation row's prediction by its own fold, with NaN for other rows.

    A fold predicts at most ``PREDICTED_ROWS``. With two or more ``classes``, ``sample.y`` holds their numbers
    from 0. ``sets`` marks each fold's validation rows, in place of those that the options would draw.
    """
    used = np.flatnonzero(sample.weight > 0)
    if not len(used):
        raise ValueError(f"A network needs a row with a positive weight, got none in {len(sample.y)} rows.")
    if len(used) < len(sample.y):
        weighed = sample.take(used)
        network, found = fit_validated(weighed, options, seed, classes, sets and [own[used] for own in sets])
        predicted = np.full((len(sample.y), *found.shape[1:]), np.nan)
        predicted[used] = found
        return network, predicted
    if not np.isfinite(sample.y).all():
        raise ValueError(f"A network needs a finite y, got {sample.y[~np.isfinite(sample.y)][0]}.")
    rng, standardiser = np.random.default_rng(seed), _standardiser(sample.X, options)
    centre, scale = _level(sample, classes)

    def blocks(rows: Integers) -> Rows:
        X = standardised(sample.X, rows, standardiser)
        y, weight = sample.y[rows, None], sample.weight[rows, None]
        target = (y - centre) / (scale or 1.0) if classes == 1 else 1.0 * (y == np.arange(classes))
        offset = np.zeros(target.shape) + (centre if classes > 1 else 0)
        return Rows(X, blocked(offset), blocked(target), blocked(weight / weight.sum()), classes)

    fits, inputs = [], max(1, len(standardiser.columns))
    predicted = np.full((len(used), classes) if classes > 1 else len(used), np.nan)
    for marked in sets or validation_sets(sample, options, rng):
        train, held = np.flatnonzero(~marked), np.flatnonzero(marked)
        fits.append(boost(blocks, train, held if len(held) else train, inputs, options, rng))
        fold = Network(standardiser, fits[-1].layers, centre, scale, [], [], {})
        held = held[thinned(len(held), PREDICTED_ROWS)]
        predicted[held] = fold._predict(sample.X, held)
    layers = Layers.merged([fit.layers for fit in fits], [1 / len(fits)] * len(fits))
    components, strengths = [fit.components for fit in fits], [fit.strength for fit in fits]
    network = Network(standardiser, layers, centre, scale, components, strengths, {})
    return replace(network, effects=_effects(network, sample)), predicted


def _standardiser(X: Floats, options: NetworkOptions) -> Standardiser:
    """Fit on a bounded number of rows, but keep every row's range. The validation column is no input."""
    some = X[thinned(len(X), SCALING_ROWS)].astype(np.float64, copy=False)
    if len(some) < len(X):
        some = np.vstack([some, *extremes(X)])
    if options.validation_column is not None:
        some[:, options.validation_column] = 0
    if np.isinf(some).any():
        raise ValueError(f"Column {np.isinf(some).any(axis=0).argmax()} of X holds an infinite value.")
    return Standardiser.fit(some)


def _level(sample: Sample, classes: int) -> tuple[Floats, float]:
    """Return the target's mean and standard deviation, or the classes' logits and 1."""
    if classes > 1:
        shares = np.bincount(sample.y.astype(np.int64), sample.weight, classes) / sample.weight.sum()
        return np.log(shares.clip(1e-9)), 1.0
    return np.array([sample.mean]), sample.deviation


def _effects(network: Network, sample: Sample) -> dict[int, float]:
    """Hold each input in turn at its mean, in some of the rows."""
    rows, columns = thinned(len(sample.y), BLOCK), network.standardiser.columns
    whole, packed = standardised(sample.X, rows, network.standardiser), network.layers.packed()
    found = np.zeros((len(columns) + 1, 1, packed.sizes[-1] * BLOCK), np.float32)
    packed.add_outputs(whole, found[-1])
    for own, column in enumerate(whole.reshape(-1, BLOCK)[: len(columns)]):
        kept, column[:] = column.copy(), 0
        packed.add_outputs(whole, found[own])
        column[:] = kept
    out = found.reshape(len(found), -1, BLOCK)[:, :, : len(rows)].astype(np.float64)
    moved = np.average(((out[:-1] - out[-1]) ** 2).sum(axis=1), axis=1, weights=sample.weight[rows])
    effects = zip(columns.tolist(), (network.scale**2 * moved).tolist(), strict=True)
    return {column: effect for column, effect in effects if effect > 0}

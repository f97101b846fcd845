"""The boosted network, and its fusion with the forest, as scikit-learn estimators."""

from numbers import Real
from typing import Any, ClassVar, Self, get_args

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils._param_validation import Interval, StrOptions

from onwing.learners.bands import ErrorBands
from onwing.learners.base import Floats, Integers, Model, Sample
from onwing.learners.class_estimator import ClassEstimator
from onwing.learners.estimator import FROM_ONE, FROM_ZERO, NOT_NEGATIVE, SHARE, BandedEstimator, Estimator
from onwing.learners.forest import ForestOptions
from onwing.learners.fusion import SPLITS, fit_fusion
from onwing.learners.network import fit_validated
from onwing.learners.network_options import NetworkOptions, Penalty, Validation

MERGED_ROWS = 100_000


class _Network(Estimator):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{name: [FROM_ZERO] for name in ("tanh", "linear", "gaussian")},
        **{name: [FROM_ONE] for name in ("components", "tours", "folds")},
        "refit": ["boolean"],
        "second_layer": ["array-like"],
        "learning_rate": [SHARE],
        "penalty": [StrOptions(set(get_args(Penalty)))],
        "penalty_weight": [NOT_NEGATIVE, None],
        "validation": [StrOptions(set(get_args(Validation)))],
        "holdback": [Interval(Real, 0, 1, closed="neither")],
        "validation_column": [FROM_ZERO, str, None],
        "steps": [FROM_ONE, None],
        "max_rows": [FROM_ONE, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        tanh: int = NetworkOptions.tanh,
        *,
        linear: int = NetworkOptions.linear,
        gaussian: int = NetworkOptions.gaussian,
        second_layer: tuple[int, int, int] = NetworkOptions.second_layer,
        components: int = NetworkOptions.components,
        learning_rate: float = NetworkOptions.learning_rate,
        penalty: Penalty = NetworkOptions.penalty,
        penalty_weight: float | None = None,
        tours: int = NetworkOptions.tours,
        refit: bool = NetworkOptions.refit,
        validation: Validation = NetworkOptions.validation,
        holdback: float = NetworkOptions.holdback,
        folds: int = NetworkOptions.folds,
        validation_column: int | str | None = None,
        steps: int | None = None,
        max_rows: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.tanh, self.linear, self.gaussian, self.second_layer = tanh, linear, gaussian, second_layer
        self.components, self.learning_rate, self.tours = components, learning_rate, tours
        self.penalty, self.penalty_weight = penalty, penalty_weight
        self.validation, self.holdback, self.folds = validation, holdback, folds
        self.validation_column, self.steps, self.max_rows = validation_column, steps, max_rows
        self.refit, self.random_state = refit, random_state

    def _network_options(self, network: "_Network") -> NetworkOptions:
        """Return some network's options, with its validation column found among this estimator's."""
        column = network.validation_column
        if column is not None:
            (column,) = self._columns([column], "validation_column")
        return network._options(NetworkOptions, validation_column=column)

    def _sample(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Sample:
        """Merge equal rows and sort them: a descent magnifies rounding, and copies should equal weights."""
        sample = super()._sample(X, y, sample_weight, groups)
        if groups is not None or len(sample.y) > MERGED_ROWS:
            return sample
        # The groups are the rows' fingerprints, so only rows with the same one need comparing.
        order = sample.groups.argsort(kind="stable")
        X, y = sample.X.take(order, axis=0), sample.y[order]
        same = np.flatnonzero(np.diff(sample.groups[order]) == 0)
        equal = (X[same].view(np.int64) == X[same + 1].view(np.int64)).all(axis=1) & (y[same] == y[same + 1])
        first = np.delete(np.arange(len(y)), same[equal] + 1)
        weight = np.add.reduceat(sample.weight[order], first)
        return Sample(X[first] if equal.any() else X, y[first], weight, np.arange(len(first)))


class _Regressor(RegressorMixin, _Network, BandedEstimator):
    def _keep(self, model: Model, held_out: Floats, sample: Sample) -> Self:
        held = np.isfinite(held_out)
        if not held.any():
            held, held_out = ~held, model.predict(sample.X)
        self.model_, self._least = model, 0.0 if sample.y.min() >= 0 else -np.inf
        self.bands_ = ErrorBands.fit(held_out[held].clip(self._least), sample.y[held], sample.weight[held])
        self.feature_importances_ = self._shares(model.contributions())
        return self


class BoostedNetworkRegressor(_Regressor):
    """Small networks boosted on each other's residuals, NTanH(3)NBoost(20) by default.

    Parameters
    ----------
    Those of :class:`~onwing.learners.network.NetworkOptions`. ``validation_column`` may be a name.

    Attributes
    ----------
    model_ : the fitted :class:`~onwing.learners.network.Network`.
    feature_importances_

    Examples
    --------
    >>> X = np.linspace(-3, 3, 300)[:, None]
    >>> BoostedNetworkRegressor().fit(X, X[:, 0] ** 2).predict([[-2], [1]]).round(1)
    array([4., 1.])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Give ``groups``, such as engines, if rows resemble each other: they are held back whole."""
        sample = self._sample(X, y, sample_weight, groups)
        return self._keep(*fit_validated(sample, self._network_options(self), self._seed()), sample)


class BoostedNetworkClassifier(ClassEstimator, _Network):
    """The boosted network with a logit for each class. See :class:`BoostedNetworkRegressor`.

    Attributes
    ----------
    model_, classes_, feature_importances_
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Give ``groups``, such as engines, if rows resemble each other: they are held back whole."""
        sample = self._sample(X, y, sample_weight, groups)
        self.model_ = fit_validated(sample, self._network_options(self), self._seed(), len(self.classes_))[0]
        self.feature_importances_ = self._shares(self.model_.contributions())
        return self

    def _kept_classes(self, numbers: Floats, classes: int) -> Integers:
        """A class with no weight keeps its logit."""
        return np.arange(classes)

    def predict_proba(self, X: Any) -> Floats:
        X = self._rows(X)
        return self.model_.predict(X)


class ForestNetworkRegressor(_Regressor):
    """A boosted network whose inputs include the splits of a bootstrap forest's best tree.

    Parameters
    ----------
    network : a :class:`BoostedNetworkRegressor` whose settings are used, or None for its defaults.
    trees : the forest's size. The tree with the lowest loss out of bag is the best.
    splits : how many of that tree's splits become inputs, best first.

    Attributes
    ----------
    model_ : the fitted :class:`~onwing.learners.fusion.Fusion`.
    feature_importances_
    """

    _parameter_constraints: ClassVar = {
        "network": [BoostedNetworkRegressor, None],
        "trees": [FROM_ONE],
        "splits": [FROM_ONE],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        network: BoostedNetworkRegressor | None = None,
        *,
        trees: int = ForestOptions.trees,
        splits: int = SPLITS,
        random_state: Any = 0,
    ) -> None:
        self.network, self.trees, self.splits, self.random_state = network, trees, splits, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Give ``groups``, such as engines, if rows resemble each other: they are drawn and held whole."""
        sample, network = self._sample(X, y, sample_weight, groups), self.network or BoostedNetworkRegressor()
        network._validate_params()
        forest = ForestOptions(trees=self.trees, by_groups=groups is not None)
        fitted = fit_fusion(sample, forest, self._network_options(network), self.splits, self._seed())
        return self._keep(*fitted, sample)

"""INGPRET and boosted INGPRET as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from itertools import chain
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions

from onwing.learners.bands import ErrorBands
from onwing.learners.base import Floats, Integers
from onwing.learners.boosting import BoostOptions, Loss, boost_ingpret
from onwing.learners.estimator import (
    FROM_ONE,
    FROM_TWO,
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
    BandedEstimator,
    Estimator,
    check_confidence,
)
from onwing.learners.ingpret import TreeOptions, fit_ingpret

ColumnPairs = Sequence[Sequence[int | str]] | None

_NO_PAIR = "Each of pairs must be two columns, (mean, variance), got {!r}."
_SHARED = {
    "pairs": ["array-like", None],
    "max_leaves": [Interval(Integral, 1, 4096, closed="both")],
    "min_leaf": [POSITIVE],
    "mahalanobis": ["boolean"],
    "skip_outliers": ["boolean"],
    "random_state": ["random_state"],
}


class _OnPairs(RegressorMixin, Estimator):
    pairs: ColumnPairs

    def _pairs(self) -> list[tuple[int, int]]:
        given = [] if self.pairs is None else list(self.pairs)
        for pair in given:
            if not (isinstance(pair, tuple | list) or np.ndim(pair) == 1) or len(pair) != 2:
                raise ValueError(_NO_PAIR.format(pair))
        columns = self._columns(chain.from_iterable(given), "pairs")
        found = list(zip(columns[::2], columns[1::2], strict=True))
        for pair, (mean, variance) in zip(given, found, strict=True):
            if mean == variance:
                raise ValueError(_NO_PAIR.format(pair))
        return found


class IngpretRegressor(_OnPairs):
    """One INGPRET tree: a small regression tree on (mean, variance) pairs, with intervals at its leaves.

    Parameters
    ----------
    pairs : the (mean, variance) columns, by name or position. Other columns are plain features.
    max_leaves : the tree is grown best first to this size, then pruned.
    min_split, min_leaf : the least weight in a node that is split, and in a leaf.
    gamma : a leaf's price in the CCM, as a share of the mean rule's RMSE. None prunes nothing.
    mahalanobis : offer each pair's squared distance from its centre to split on.
    skip_outliers : leave a row whose pair is past the 95% limit out of that pair's threshold search.
    stop_when_normal : stop at a node whose targets are normal, unless a split gains more than noise would.
    resolutions : for each resolution, its own columns. A tree is fitted on each, with the columns
        that belong to none, and the one with the lowest CCM is kept.
    random_state : seeds the folds that choose how far to prune.

    Attributes
    ----------
    tree_ : the fitted :class:`~onwing.learners.tree.IntervalTree`.
    n_leaves_, resolution_, feature_importances_

    Examples
    --------
    >>> X = np.arange(60.0)[:, None]
    >>> IngpretRegressor().fit(X, X[:, 0] >= 30).predict([[10], [50]])
    array([0., 1.])
    """

    _parameter_constraints: ClassVar = _SHARED | {
        "min_split": [NOT_NEGATIVE],
        "gamma": [NOT_NEGATIVE, None],
        "stop_when_normal": ["boolean"],
        "resolutions": [Mapping, None],
    }

    def __init__(
        self,
        pairs: ColumnPairs = None,
        *,
        max_leaves: int = TreeOptions.max_leaves,
        min_split: float = TreeOptions.min_split,
        min_leaf: float = TreeOptions.min_leaf,
        gamma: float | None = TreeOptions.gamma,
        mahalanobis: bool = TreeOptions.mahalanobis,
        skip_outliers: bool = TreeOptions.skip_outliers,
        stop_when_normal: bool = TreeOptions.stop_when_normal,
        resolutions: Mapping[str, Sequence[int | str]] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.pairs, self.resolutions, self.random_state = pairs, resolutions, random_state
        self.max_leaves, self.min_split, self.min_leaf, self.gamma = max_leaves, min_split, min_leaf, gamma
        self.mahalanobis, self.skip_outliers = mahalanobis, skip_outliers
        self.stop_when_normal = stop_when_normal

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Give ``groups``, such as aircraft, if rows resemble each other: pruning holds them out whole."""
        sample = self._sample(X, y, sample_weight, groups)
        own = {name: self._columns(given, "resolutions") for name, given in (self.resolutions or {}).items()}
        shared = sorted(set(range(self.n_features_in_)).difference(*own.values()))
        resolutions = {name: shared + columns for name, columns in own.items()}
        self.tree_ = fit_ingpret(sample, self._pairs(), self._options(TreeOptions), resolutions, self._seed())
        self.n_leaves_, self.resolution_ = self.tree_.leaves, self.tree_.resolution
        self.feature_importances_ = self._shares(self.tree_.contributions())
        return self

    def predict(self, X: Any) -> Floats:
        X = self._rows(X)
        return self.tree_.predict(X)

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Floats:
        """Return the leaves' intervals by the paper's equation 3, of shape (n_rows, 2)."""
        X = self._rows(X)
        check_confidence(confidence)
        return self.tree_.predict_interval(X, confidence)

    def apply(self, X: Any) -> Integers:
        """Return the node of ``tree_`` at which each row ends."""
        X = self._rows(X)
        return self.tree_.apply(X)

    def get_n_leaves(self) -> int:
        return self.n_leaves_


class IngpretBoostRegressor(_OnPairs, BandedEstimator):
    """Gradient boosting of small INGPRET trees, stopped on held-out rows.

    Parameters
    ----------
    pairs, mahalanobis, skip_outliers : as for :class:`IngpretRegressor`.
    loss : "squared", or "poisson" for counts.
    learning_rate, max_rounds : the share of each tree's step that is taken, and the most steps.
    max_leaves, min_leaf : each tree's size, and the least weight in a leaf.
    ridge : a weight added to each leaf, which shrinks its step.
    column_share : the share of the candidates that each tree is offered.
    threshold_share : the same for their thresholds. Trees that cut in different places add up smoothly.
    folds : one model is boosted on all but each of so many folds. Their mean is the prediction.

    Attributes
    ----------
    model_ : the fitted :class:`~onwing.learners.boosting.BoostedIngpret`.
    n_rounds_, n_leaves_, feature_importances_
    """

    _parameter_constraints: ClassVar = _SHARED | {
        "loss": [StrOptions({"squared", "poisson"})],
        "learning_rate": [SHARE],
        "max_rounds": [FROM_ONE],
        "ridge": [NOT_NEGATIVE],
        "column_share": [SHARE],
        "threshold_share": [SHARE],
        "folds": [FROM_TWO],
    }

    def __init__(
        self,
        pairs: ColumnPairs = None,
        *,
        loss: Loss = BoostOptions.loss,
        learning_rate: float = BoostOptions.learning_rate,
        max_rounds: int = BoostOptions.max_rounds,
        max_leaves: int = BoostOptions.max_leaves,
        min_leaf: float = BoostOptions.min_leaf,
        ridge: float = BoostOptions.ridge,
        column_share: float = BoostOptions.column_share,
        threshold_share: float = BoostOptions.threshold_share,
        folds: int = BoostOptions.folds,
        mahalanobis: bool = BoostOptions.mahalanobis,
        skip_outliers: bool = BoostOptions.skip_outliers,
        random_state: Any = 0,
    ) -> None:
        self.pairs, self.loss, self.random_state = pairs, loss, random_state
        self.learning_rate, self.max_rounds, self.folds = learning_rate, max_rounds, folds
        self.max_leaves, self.min_leaf, self.ridge = max_leaves, min_leaf, ridge
        self.column_share, self.threshold_share = column_share, threshold_share
        self.mahalanobis, self.skip_outliers = mahalanobis, skip_outliers

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Give ``groups``, such as aircraft, if rows resemble each other: they are held out whole."""
        sample = self._sample(X, y, sample_weight, groups)
        if self.loss == "poisson" and sample.y.min() < 0:
            raise ValueError(f"Poisson loss needs a y that is not negative, got {sample.y.min()}.")
        self.model_, held_out = boost_ingpret(
            sample, self._pairs(), self._options(BoostOptions), self._seed()
        )
        self.bands_ = ErrorBands.fit(held_out, sample.y, sample.weight)
        self._least = 0.0 if sample.y.min() >= 0 else -np.inf
        self.n_rounds_, self.n_leaves_ = self.model_.rounds, self.model_.leaves
        self.feature_importances_ = self._shares(self.model_.contributions())
        return self

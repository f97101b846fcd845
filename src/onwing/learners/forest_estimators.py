"""The bootstrap forest as scikit-learn estimators."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import validate_data

from onwing.learners.base import Floats, Sample
from onwing.learners.class_estimator import ClassEstimator
from onwing.learners.estimator import (
    FROM_ONE,
    FROM_ZERO,
    POSITIVE,
    SHARE,
    Estimator,
    check_confidence,
)
from onwing.learners.forest import ForestOptions, fit_class_forest, fit_forest


class _BootstrapForest(Estimator):
    _parameter_constraints: ClassVar = {
        "trees": [FROM_ONE],
        "column_share": [SHARE],
        "min_leaf": [POSITIVE],
        "min_splits": [FROM_ZERO],
        "max_splits": [FROM_ONE],
        "split_patience": [FROM_ONE],
        "tree_patience": [FROM_ONE, None],
        "bins": [Interval(Integral, 2, 254, closed="both")],
        "random_state": ["random_state"],
    }
    _learn: ClassVar[Callable[..., Any]]

    def __init__(
        self,
        trees: int = ForestOptions.trees,
        *,
        column_share: float = ForestOptions.column_share,
        min_leaf: float = ForestOptions.min_leaf,
        min_splits: int = ForestOptions.min_splits,
        max_splits: int = ForestOptions.max_splits,
        split_patience: int = ForestOptions.split_patience,
        tree_patience: int | None = ForestOptions.tree_patience,
        bins: int = ForestOptions.bins,
        random_state: Any = 0,
    ) -> None:
        self.trees, self.column_share, self.min_leaf, self.bins = trees, column_share, min_leaf, bins
        self.min_splits, self.max_splits, self.random_state = min_splits, max_splits, random_state
        self.split_patience, self.tree_patience = split_patience, tree_patience

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Give ``groups``, such as aircraft, if rows resemble each other: they are drawn whole.

        ``X_val`` and ``y_val`` are validation rows, for early stopping and cumulative validation.
        """
        sample = self._sample(X, y, sample_weight, groups)
        options = self._options(ForestOptions, by_groups=groups is not None)
        self.model_ = type(self)._learn(sample, options, self._seed(), self._validation(X_val, y_val))
        self.tree_summary_, self.cumulative_validation_ = self.model_.summary, self.model_.cumulative
        self.n_trees_, self.n_leaves_ = len(self.model_.summary), self.model_.leaves
        self.column_contributions_ = self.model_.column_contributions()
        self.feature_importances_ = self._shares(self.model_.contributions())
        return self

    def _validation(self, X: Any, y: Any) -> Sample | None:
        if X is None and y is None:
            return None
        if X is None or y is None:
            raise ValueError("Give both X_val and y_val, or neither.")
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        check_consistent_length(X, y := column_or_1d(y))
        return Sample(X, self._numbers(y), np.ones(len(y)), np.arange(len(y)))

    def _numbers(self, y: np.ndarray) -> Floats:
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y_val")


class BootstrapForestRegressor(RegressorMixin, _BootstrapForest):
    """The mean of trees that are each grown on a bootstrap sample, and stopped on the rows it left out.

    Parameters
    ----------
    trees : the number of trees, or with validation rows the most.
    column_share : the share of the columns that is drawn for each split, rounded up.
    min_leaf : the least weight in a leaf. A row counts as often as it was drawn.
    min_splits, max_splits : a tree's size. Between the two, its out-of-bag loss decides.
    split_patience : a tree stops so many splits past its least out-of-bag loss, and is cut back to it.
    tree_patience : the same for the forest and its validation loss. None keeps every tree.
    bins : the most bins that a column is cut into.
    random_state : seeds the draws of rows and columns.

    Attributes
    ----------
    model_ : the fitted :class:`~onwing.learners.forest.Forest`.
    tree_summary_ : a :class:`~onwing.learners.forest_summary.TreeSummary` for each tree.
    cumulative_validation_ : a :class:`~onwing.learners.forest_summary.Validated` for each tree grown.
    column_contributions_ : a :class:`~onwing.learners.forest_summary.Contribution` for each column.
    n_trees_, n_leaves_, feature_importances_

    Examples
    --------
    >>> X = np.arange(60.0)[:, None]
    >>> BootstrapForestRegressor().fit(X, X[:, 0] >= 30).predict([[10], [50]])
    array([0., 1.])
    """

    _learn = fit_forest

    def predict(self, X: Any) -> Floats:
        X = self._rows(X)
        return self.model_.predict(X)

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Floats:
        """Return intervals of shape (n_rows, 2), from the out-of-bag errors of rows with like predictions.

        If no training target was negative, no bound is.
        """
        X = self._rows(X)
        check_confidence(confidence)
        return self.model_.predict_interval(X, confidence)


class BootstrapForestClassifier(ClassEstimator, _BootstrapForest):
    """A bootstrap forest for classes. Each node's prior keeps every probability above 0.

    Its parameters and attributes are those of :class:`BootstrapForestRegressor`, with ``classes_``.
    ``model_`` is a :class:`~onwing.learners.forest.ClassForest`.

    Examples
    --------
    >>> X = np.arange(60.0)[:, None]
    >>> BootstrapForestClassifier().fit(X, X[:, 0] >= 30).predict([[10], [50]])
    array([False,  True])
    """

    _learn = fit_class_forest

    def _numbers(self, y: np.ndarray) -> Floats:
        labels, index = np.unique(y, return_inverse=True)
        known = {label: number for number, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in labels.tolist() if label not in known]:
            raise ValueError(f"y_val has classes that y lacks: {unknown}.")
        return np.array([known[label] for label in labels.tolist()], np.float64)[index]

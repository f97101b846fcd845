"""Boosted Tree and nearest neighbours, which the second paper compares with, as scikit-learn estimators."""

from typing import Any, ClassVar, Self

from sklearn.base import RegressorMixin, is_classifier

from onwing.learners.base import Floats
from onwing.learners.boosted_tree import BoostedTreeOptions, fit_boosted_tree
from onwing.learners.class_estimator import ClassEstimator
from onwing.learners.estimator import FROM_ONE, SHARE, Estimator
from onwing.learners.neighbours import MAX_K, fit_neighbours


class _BoostedTree(Estimator):
    _parameter_constraints: ClassVar = {
        "layers": [FROM_ONE],
        "splits": [FROM_ONE],
        "learning_rate": [SHARE],
        "min_leaf": [FROM_ONE],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        layers: int = BoostedTreeOptions.layers,
        *,
        splits: int = BoostedTreeOptions.splits,
        learning_rate: float = BoostedTreeOptions.learning_rate,
        min_leaf: int = BoostedTreeOptions.min_leaf,
        random_state: Any = 0,
    ) -> None:
        self.layers, self.splits, self.learning_rate = layers, splits, learning_rate
        self.min_leaf, self.random_state = min_leaf, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        sample = self._sample(X, y, sample_weight, None)
        options = self._options(BoostedTreeOptions)
        self.model_ = fit_boosted_tree(sample, options, self._seed(), is_classifier(self))
        self.n_leaves_ = self.model_.leaves
        return self


class BoostedTreeRegressor(RegressorMixin, _BoostedTree):
    """A sum of small trees, or layers, each fitted to what those before it left.

    Parameters
    ----------
    layers, splits : the number of trees, and the most splits in each.
    learning_rate : the share of each layer's step that is taken.
    min_leaf : the fewest rows in a leaf, whatever their weight.
    random_state : seeds the rows that scikit-learn samples from a large input to bin it.

    Attributes
    ----------
    model_ : the fitted :class:`~onwing.learners.boosted_tree.BoostedTree`.
    n_leaves_
    """

    def predict(self, X: Any) -> Floats:
        X = self._rows(X)
        return self.model_.predict(X)


class BoostedTreeClassifier(ClassEstimator, _BoostedTree):
    """A Boosted Tree whose layers add up to logits. See :class:`BoostedTreeRegressor`."""


class NearestNeighboursRegressor(RegressorMixin, Estimator):
    """The mean of the k nearest rows. Columns are scaled, and a missing value is its column's mean.

    Parameters
    ----------
    max_k : k is chosen from 1 to this, by cross-validation.
    random_state : seeds the folds.

    Attributes
    ----------
    model_ : the fitted :class:`~onwing.learners.neighbours.Neighbours`.
    k_, errors_ : the k that was chosen, and the held-out RMSE of each from 1.
    """

    _parameter_constraints: ClassVar = {"max_k": [FROM_ONE], "random_state": ["random_state"]}

    def __init__(self, max_k: int = MAX_K, *, random_state: Any = 0) -> None:
        self.max_k, self.random_state = max_k, random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Give ``groups``, such as aircraft, if rows resemble each other: they are held out whole."""
        self.model_ = fit_neighbours(self._sample(X, y, None, groups), self.max_k, self._seed())
        self.k_, self.errors_ = self.model_.k, self.model_.errors
        return self

    def predict(self, X: Any) -> Floats:
        X = self._rows(X)
        return self.model_.predict(X)

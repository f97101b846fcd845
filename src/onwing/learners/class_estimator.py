"""What onwing's scikit-learn classifiers share: numbering the classes."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from onwing.learners.base import Floats, Integers, Sample
from onwing.learners.estimator import Estimator


class ClassEstimator(ClassifierMixin, Estimator):
    """Takes labels of any kind."""

    model_: Any

    def _sample(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Sample:
        y = validate_data(self, y=y)
        check_classification_targets(y)
        labels, numbers = np.unique(y, return_inverse=True)
        sample = super()._sample(X, numbers, sample_weight, groups)
        kept = self._kept_classes(sample.y, len(labels))
        if len(kept) < 2:
            raise ValueError(f"y must hold two or more classes, got one class: {labels[kept].tolist()}.")
        self.classes_ = labels[kept]
        return replace(sample, y=np.searchsorted(kept, sample.y).astype(np.float64))

    def _kept_classes(self, numbers: Floats, classes: int) -> Integers:
        """Return the classes that the model is to know, given those of the rows that have some weight."""
        return np.unique(numbers).astype(np.int64)

    def predict_proba(self, X: Any) -> Floats:
        """Return probabilities of shape (n_rows, n_classes)."""
        X = self._rows(X)
        return self.model_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

"""What onwing's scikit-learn classifiers share: numbering the classes."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from onwing.learners.base import Floats, Sample
from onwing.learners.estimator import Estimator


class ClassEstimator(ClassifierMixin, Estimator):
    """Takes labels of any kind. ``classes_`` holds those that have some weight."""

    def _sample(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Sample:
        y = validate_data(self, y=y)
        check_classification_targets(y)
        labels, numbers = np.unique(y, return_inverse=True)
        sample = super()._sample(X, numbers, sample_weight, groups)
        present, numbers = np.unique(sample.y.astype(np.int64), return_inverse=True)
        if len(present) < 2:
            raise ValueError(f"y must hold two or more classes, got one class: {labels[present].tolist()}.")
        self.classes_ = labels[present]
        return replace(sample, y=numbers.astype(np.float64))

    def predict_proba(self, X: Any) -> Floats:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

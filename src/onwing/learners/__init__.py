"""Learners. They know only arrays, and those that the pipeline keeps store themselves as JSON.

Where to start reading, from the bottom up:

- any tree: ``binning``, ``splitting``, ``nodes``, ``growing``, ``ensemble``
- INGPRET: ``mahalanobis``, ``candidates``, ``pruning``, ``leaves``, ``tree``, ``ingpret``, ``boosting``
- the bootstrap forest: ``bagging``, ``forest_growing``, ``forest``
- the network: ``lanes``, ``network_kernels``, ``network_descent``, ``network_path``, ``network_boosting``,
  ``network``, and with the forest ``fusion``
- their peers: ``xgb``, ``m5``, ``reptree``, ``boosted_tree``, ``neighbours``

The scikit-learn estimators are imported on first use, since the pipeline does without scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onwing.learners.forest_estimators import BootstrapForestClassifier, BootstrapForestRegressor
    from onwing.learners.ingpret_estimators import IngpretBoostRegressor, IngpretRegressor
    from onwing.learners.library_estimators import (
        BoostedTreeClassifier,
        BoostedTreeRegressor,
        NearestNeighboursRegressor,
    )
    from onwing.learners.network_estimators import (
        BoostedNetworkClassifier,
        BoostedNetworkRegressor,
        ForestNetworkRegressor,
    )

__all__ = [
    "BoostedNetworkClassifier",
    "BoostedNetworkRegressor",
    "BoostedTreeClassifier",
    "BoostedTreeRegressor",
    "BootstrapForestClassifier",
    "BootstrapForestRegressor",
    "ForestNetworkRegressor",
    "IngpretBoostRegressor",
    "IngpretRegressor",
    "NearestNeighboursRegressor",
]

_MODULES = ("ingpret_estimators", "forest_estimators", "network_estimators", "library_estimators")


def __getattr__(name: str) -> type:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (importlib.import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))

"""Learners. They know only arrays, and store themselves as JSON.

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

__all__ = ["IngpretBoostRegressor", "IngpretRegressor"]

_MODULES = dict.fromkeys(__all__, "ingpret_estimators")

__all__ += ["BoostedNetworkClassifier", "BoostedNetworkRegressor", "ForestNetworkRegressor"]
_MODULES |= {name: "network_estimators" for name in __all__ if "Network" in name}
__all__ += ["BootstrapForestClassifier", "BootstrapForestRegressor"]
_MODULES |= dict.fromkeys(__all__[-2:], "forest_estimators")
__all__ += ["BoostedTreeClassifier", "BoostedTreeRegressor", "NearestNeighboursRegressor"]
_MODULES |= dict.fromkeys(__all__[-3:], "library_estimators")


def __getattr__(name: str) -> type:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

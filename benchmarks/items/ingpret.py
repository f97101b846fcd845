"""One fit of INGPRET beside single trees of as many leaves as it keeps.

All start from a NumPy array, so binning is included, and may use every core. INGPRET has its default
settings, which also cross-validate the pruning.
"""

from functools import partial
from pathlib import Path
from typing import Any

from harness import Comparison, Peer
from samples import MadeUp, both_errors, fitting, pairs, pairs_of

from onwing.learners.base import Sample

SHAPES = {"small": (1_316, 200), "large": (500_000, 46)}
GOALS = {"small": (3, None, None), "large": (15, 2, 2)}
ONE_TREE = {"n_estimators": 1, "learning_rate": 1.0}


def comparisons(size: str, seed: int, scratch: Path):
    given = MadeUp(pairs, *SHAPES[size], seed)
    leaves = ingpret(given.load()[0]).n_leaves_
    fits = {"scikit-learn's tree": cart, "one XGBoost tree": xgboost, "one LightGBM tree": lightgbm}
    peers = [
        Peer(name, partial(fitting, partial(fit, leaves), given), goal, both_errors)
        for (name, fit), goal in zip(fits.items(), GOALS[size], strict=True)
    ]
    described = f"{given.describe()}, {leaves} leaves"
    yield Comparison("Fitting INGPRET", described, partial(fitting, ingpret, given), peers)


def ingpret(sample: Sample) -> Any:
    from onwing.learners import IngpretRegressor

    return IngpretRegressor(pairs_of(sample.X.shape[1])).fit(sample.X, sample.y)


def cart(leaves: int, sample: Sample) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    return DecisionTreeRegressor(max_leaf_nodes=leaves).fit(sample.X, sample.y)


def xgboost(leaves: int, sample: Sample) -> Any:
    from xgboost import XGBRegressor

    model = XGBRegressor(max_leaves=leaves, max_depth=0, grow_policy="lossguide", **ONE_TREE)
    return model.fit(sample.X, sample.y)


def lightgbm(leaves: int, sample: Sample) -> Any:
    from lightgbm import LGBMRegressor

    return LGBMRegressor(num_leaves=leaves, n_jobs=0, verbose=-1, **ONE_TREE).fit(sample.X, sample.y)

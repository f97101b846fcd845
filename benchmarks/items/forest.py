"""The bootstrap forest beside XGBoost's and LightGBM's random forests, at equal held-out error.

The libraries get the fewest trees that reach the forest's error, which is sought at no cost to them. They
have its bins, share of columns and largest tree. All may use every core, and binning is included.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import Comparison, Peer
from samples import MadeUp, both_errors, fitting, rmse, wear

from onwing.learners.base import Sample

# Rows, columns and the forest's trees.
SHAPES = {"small": (15_000, 45, 32), "large": (200_000, 45, 16)}
BINS, COLUMN_SHARE, MAX_SPLITS = 128, 1 / 3, 2000
# The libraries draw without replacement. This share and leaf size match a bootstrap's distinct rows.
DISTINCT, LEAF_ROWS = 0.632, 3


def comparisons(size: str, seed: int, scratch: Path):
    *shape, trees = SHAPES[size]
    given = MadeUp.about(wear, *shape, seed)
    sample, new = given.load()
    ours = partial(forest, trees)
    error, peers = rmse(ours(sample).predict(new.X), new), []
    for name, fit, each_tree in (
        ("XGBoost", xgboost, _xgboost_trees),
        ("LightGBM", lightgbm, _lightgbm_trees),
    ):
        sums = np.cumsum(each_tree(fit(trees, sample), new.X), axis=0)
        reach = [count for count, own in enumerate(sums, 1) if rmse(own / count, new) <= error]
        fewest = min(reach, default=trees)
        side = partial(fitting, partial(fit, fewest), given)
        peers.append(Peer(f"{name}'s forest of {fewest}", side, 2, both_errors))
    yield Comparison(f"A forest of {trees} trees", given.describe(), partial(fitting, ours, given), peers)


def forest(trees: int, sample: Sample) -> Any:
    from onwing.learners import BootstrapForestRegressor

    return BootstrapForestRegressor(trees).fit(sample.X, sample.y)


def xgboost(trees: int, sample: Sample) -> Any:
    from xgboost import XGBRFRegressor

    return XGBRFRegressor(
        n_estimators=trees,
        max_leaves=MAX_SPLITS + 1,
        max_depth=0,
        grow_policy="lossguide",
        min_child_weight=LEAF_ROWS,
        subsample=DISTINCT,
        colsample_bynode=COLUMN_SHARE,
        max_bin=BINS,
    ).fit(sample.X, sample.y)


def lightgbm(trees: int, sample: Sample) -> Any:
    from lightgbm import LGBMRegressor

    return LGBMRegressor(
        boosting_type="rf",
        n_estimators=trees,
        num_leaves=MAX_SPLITS + 1,
        min_child_samples=LEAF_ROWS,
        subsample=DISTINCT,
        subsample_freq=1,
        feature_fraction_bynode=COLUMN_SHARE,
        max_bin=BINS,
        force_row_wise=True,
        n_jobs=0,
        verbose=-1,
    ).fit(sample.X, sample.y)


def _xgboost_trees(model: Any, X: np.ndarray) -> list[np.ndarray]:
    """Return each tree's own prediction. Its leaves hold its share of the forest's."""
    nodes = model.get_booster().trees_to_dataframe().set_index(["Tree", "Node"])["Gain"]
    shares = [nodes[tree][leaves].to_numpy() for tree, leaves in enumerate(model.apply(X).T.astype(int))]
    return [model.intercept_ + len(shares) * own for own in shares]


def _lightgbm_trees(model: Any, X: np.ndarray) -> list[np.ndarray]:
    return [model.predict(X, start_iteration=tree, num_iteration=1) for tree in range(model.n_estimators)]

"""INGPRET's fit beside its peers': ``python benchmarks/fit_time.py [SEED]``, with LightGBM installed.

All start from a NumPy array, so binning is included, and may use every core. INGPRET has its
default settings, which also cross-validate the pruning; the peers get as many leaves as it kept.
The data is made up: (mean, variance) pairs, a few of which matter.
"""

import statistics
import sys
import time
from typing import Any

import lightgbm
import numpy as np
import xgboost
from sklearn.tree import DecisionTreeRegressor

from onwing.learners import IngpretRegressor

TEST_ROWS = 20_000


def made_up(rows: int, columns: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    X = rng.normal(size=(rows, columns))
    X[:, 1::2] = np.exp(X[:, 1::2] / 3)
    y = np.sin(2 * X[:, 0]) + X[:, 2] * X[:, 4] / 2 + 2 * X[:, 3] + np.abs(X[:, 6]) + (X[:, 8] > 1)
    return X, y + rng.normal(0, 0.5, rows)


def measure(model: Any, data: list[np.ndarray], repeats: int) -> tuple[float, float]:
    """Return the median time of some fits, and the held-out RMSE."""
    X, y, new_X, new_y = data
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        model.fit(X, y)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), float(np.sqrt(np.mean((model.predict(new_X) - new_y) ** 2)))


def compare(rows: int, columns: int, repeats: int, rng: np.random.Generator) -> None:
    data = [*made_up(rows, columns, rng), *made_up(TEST_ROWS, columns, rng)]
    ours = IngpretRegressor([(column, column + 1) for column in range(0, columns, 2)])
    leaves = ours.fit(*data[:2]).n_leaves_
    one_tree = {"n_estimators": 1, "learning_rate": 1.0}
    models = {
        "INGPRET": ours,
        "scikit-learn's tree": DecisionTreeRegressor(max_leaf_nodes=leaves),
        "one XGBoost tree": xgboost.XGBRegressor(
            max_leaves=leaves, max_depth=0, grow_policy="lossguide", **one_tree
        ),
        "one LightGBM tree": lightgbm.LGBMRegressor(num_leaves=leaves, verbose=-1, **one_tree),
    }
    results = {
        name: measure(model, data, 1 if rows > 1e5 and "scikit" in name else repeats)
        for name, model in models.items()
    }
    for name, (seconds, rmse) in results.items():
        ratio = seconds / results["INGPRET"][0]
        print(
            f"| {rows:,} x {columns}, {leaves} leaves | {name} | {seconds:.3f} s | {ratio:.1f} | {rmse:.3f} |"
        )


if __name__ == "__main__":
    generator = np.random.default_rng(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    print("| Input | Learner | Fit | Times INGPRET's | Held-out RMSE |\n|---|---|---|---|---|")
    compare(1316, 200, 15, generator)
    compare(500_000, 46, 5, generator)

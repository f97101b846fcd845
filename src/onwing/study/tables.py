"""From the folds' sums to the paper's tables and tests."""

import itertools

import numpy as np
import polars as pl

from onwing.evaluation.metrics import ccm, explained
from onwing.learners.base import Floats
from onwing.study import BASELINES
from onwing.study.statistics import corrected_t_test, table_gamma

METRICS = ("rmse", "mae", "rmae", "ev", "leaves", "ccm", "table_ccm", "fit_seconds")

_CASE = ["target", "protocol"]
_MODEL = ["learner", "resolution"]
_SUMS = ("weight", "squared", "absolute", "baseline", "leaves", "seconds", "count")


def with_baseline(trials: pl.DataFrame) -> pl.DataFrame:
    """Add the mean rule's squared error on the same fold, and each case's gamma for the paper's tables."""
    keys = [*_CASE, "repeat", "fold"]
    mean_rule = trials.filter(learner="mean").select(*keys, baseline="squared")
    trials = trials.join(mean_rule, on=keys, maintain_order="left").with_columns(count=1, gamma=0.0)
    # The first fit of a learner may have to compile it.
    trials = trials.with_columns(pl.col("seconds").median().over(*_CASE, *_MODEL))
    cases = []
    for case in trials.partition_by(_CASE):
        rivals = _pooled(
            case.filter(~pl.col("learner").is_in(BASELINES), resolution=""), ["learner", "repeat"]
        )
        means = rivals.group_by("learner").agg(pl.col("rmse", "leaves").mean())
        gamma = table_gamma(dict(means["learner", "rmse"].rows()), dict(means["learner", "leaves"].rows()))
        cases.append(case.with_columns(gamma=gamma))
    return pl.concat(cases)


def _metrics(sums: pl.DataFrame) -> pl.DataFrame:
    rmse, mae = (pl.col("squared") / pl.col("weight")).sqrt(), pl.col("absolute") / pl.col("weight")
    leaves, baseline = pl.col("leaves") / pl.col("count"), (pl.col("baseline") / pl.col("weight")).sqrt()
    return sums.with_columns(
        rmse=rmse,
        mae=mae,
        rmae=mae.sqrt(),
        ev=pl.when(baseline > 0).then(explained(rmse, baseline)),
        leaves=leaves,
        ccm=ccm(rmse, baseline, leaves),
        table_ccm=pl.when(~pl.col("learner").is_in(BASELINES)).then(rmse + pl.col("gamma") * leaves),
        fit_seconds=pl.col("seconds") / pl.col("count"),
    )


def _pooled(trials: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    totals = [pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in _SUMS]
    return _metrics(trials.group_by(keys, maintain_order=True).agg(*totals, pl.col("gamma").first()))


def scores(trials: pl.DataFrame) -> pl.DataFrame:
    """Return each metric, pooled within a repeat: its ``mean`` and ``std`` over the repeats, and ``error``.

    That is its standard error, from leaving out one fold at a time. Many folds hold no failure, so
    the spread of the folds' own scores would say little.
    """
    model, repeat = [*_CASE, *_MODEL], [*_CASE, *_MODEL, "repeat"]
    value = pl.col("value")

    def long(frame: pl.DataFrame) -> pl.DataFrame:
        return (
            frame.unpivot(METRICS, index=repeat, variable_name="metric")
            .drop_nulls("value")
            .filter(value.is_finite())
        )

    others = _metrics(trials.with_columns(pl.col(_SUMS).sum().over(repeat) - pl.col(_SUMS)))
    errors = (
        long(others)
        .group_by(*repeat, "metric")
        .agg(variance=value.var() * (pl.len() - 1) ** 2 / pl.len())
        .group_by(*model, "metric")
        .agg(error=pl.col("variance").mean().sqrt())
    )
    return (
        long(_pooled(trials, repeat))
        .group_by(*model, "metric", maintain_order=True)
        .agg(mean=value.mean(), std=value.std())
        .join(errors, on=[*model, "metric"], how="left", maintain_order="left")
    )


def comparisons(trials: pl.DataFrame) -> pl.DataFrame:
    """Return the corrected paired t-test of each learner against each other, on the folds' own scores."""
    rows = []
    by_fold = _metrics(trials.filter(resolution="")).sort("repeat", "fold", maintain_order=True)
    for (target, protocol), case in by_fold.partition_by(_CASE, as_dict=True).items():
        ratio = float(case["test_to_train"].to_numpy().mean())
        for metric in ("rmse", "table_ccm"):
            known = case.drop_nulls(metric).partition_by("learner", as_dict=True)
            values: dict[object, Floats] = {name: np.array(own[metric]) for (name,), own in known.items()}
            for learner, against in itertools.permutations(values, 2):
                t, confidence = corrected_t_test(values[learner] - values[against], ratio)
                rows.append(
                    (target, protocol, learner, against, metric, t if np.isfinite(t) else None, confidence)
                )
    names = [*_CASE, "learner", "against", "metric", "t", "confidence"]
    return pl.DataFrame(rows, names, orient="row", infer_schema_length=None)

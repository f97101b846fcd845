"""The flights that a backtest replays: each with its part's life, and what the champions said after it."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from onwing.backtest.alerts import FAILURE, REMAINING, REMOVAL, chance_column
from onwing.evaluation.dataset import Dataset
from onwing.evaluation.folds import assign_folds
from onwing.evaluation.targets import Failures
from onwing.evaluation.training import Learnt, Trained, champion
from onwing.learners.base import Floats, Integers
from onwing.life.target import LIFE
from onwing.life.training import TrainedLife, life_champion
from onwing.tables.schema import PLACE
from onwing.wear.history import KEYS, History


def followed(history: History, life_labels: pl.DataFrame) -> pl.DataFrame:
    """Return the flights that have a life label, with their ``place`` in the history.

    Until a late record is filed, a new part's flights seem to be the old one's. They are ``mistaken``.
    """
    usage, left = pl.col("usage"), pl.col("left")
    is_next = ((usage + left).diff().abs() > 1e-6).over(PLACE).fill_null(True)
    was_renewed = pl.col("goes_on").last().over("life")
    return (
        history.instances.with_row_index("place")
        .with_columns(
            seeming=history.life,
            flown=history.flown,
            age_known=np.isfinite(history.missed)[history.life],
            used=usage - usage.shift(fill_value=0).over(PLACE),
        )
        .join(life_labels.select(*KEYS, "failed", left="observed"), on=KEYS, maintain_order="left")
        .drop_nulls("left")
        .with_columns(life=is_next.cum_sum() - 1, goes_on=pl.col("place") < pl.col("place").max().over(PLACE))
        .select(
            *KEYS,
            "place",
            "end",
            "life",
            "used",
            "left",
            flown=(pl.col("flown").last().over("life") - left).round(9).clip(0),
            age_known=pl.col("age_known").last().over("life"),
            ended_by=pl.when("failed").then(pl.lit(FAILURE)).when(was_renewed).then(pl.lit(REMOVAL)),
            mistaken=pl.col("seeming") != pl.col("seeming").last().over("life"),
        )
    )


def with_signals(
    flights: pl.DataFrame, places: Integers, remaining: Floats, chances: Mapping[int, Floats]
) -> pl.DataFrame:
    """Add the estimates after some of the :func:`followed` flights. As in a forecast, no chance falls."""
    horizons = sorted(chances)
    rising = np.maximum.accumulate([chances[horizon] for horizon in horizons])
    signals = {REMAINING: remaining} | dict(zip(map(chance_column, horizons), rising, strict=True))
    known = pl.DataFrame({"place": pl.Series(places, dtype=pl.UInt32), "mistaken": False} | signals)
    return flights.join(known, on=["place", "mistaken"], how="left", maintain_order="left").drop(
        "place", "mistaken"
    )


def with_folds(flights: pl.DataFrame, data: Dataset, folds: Integers) -> pl.DataFrame:
    """An aircraft that has no row to learn from joins the first fold."""
    each = data.instances.select("aircraft_id", fold=folds).unique()
    return flights.join(each, on="aircraft_id", how="left", maintain_order="left").with_columns(
        pl.col("fold").fill_null(0)
    )


def out_of_fold(
    learnt: Learnt, trained: list[Trained], lives: list[TrainedLife], life_labels: pl.DataFrame
) -> pl.DataFrame:
    """Return what the champions said in the cross-validation that chose them."""
    data, chances = learnt.fold.data, {}
    for horizon in data.y:
        best = champion(trained, horizon)
        predicted = learnt.held_out[Failures(horizon)].learners[best.learner].predicted
        chances[horizon] = best.calibration.estimate(predicted).probability
    remaining = learnt.held_out[LIFE].learners[life_champion(lives).learner].predicted
    flights = with_signals(followed(data.history, life_labels), data.places, remaining, chances)
    return with_folds(flights, data, assign_folds(data, learnt.fold.settings, repeat=0))

"""The forecasts that were issued, and how they turned out."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from onwing.backtest.alerts import chance_column
from onwing.labels.counts import weight
from onwing.tables import TABLES
from onwing.worklist import PART

_FLIGHT = ["system", "position", "flight_id"]


def issued(
    lines: pl.DataFrame, latest: pl.DataFrame, past: pl.DataFrame, horizons: Sequence[int], now: datetime
) -> pl.DataFrame:
    """Return, as rows of ``past_forecasts``, the scored lines that say something new.

    A run that was stopped may have added to the ``past`` forecasts what is not yet in the ``latest`` lines.
    """
    said = [*PART, "flight_id", "model", "action", "remaining"]
    known = pl.concat([latest.select(said), past.select(said).unique(PART, keep="last")])
    new = lines.drop_nulls("remaining").join(known, on=said, how="anti", maintain_order="left")
    rows = (
        new.with_columns(issued_at=pl.lit(now), horizon=horizon, probability=chance_column(horizon))
        for horizon in horizons
    )
    return pl.concat(map(TABLES["past_forecasts"].conform, rows))


def track_record(forecasts: pl.LazyFrame, labels: pl.LazyFrame) -> pl.DataFrame:
    """Score the first forecast after each flight. One that is cut short counts as in training."""
    key, share = [*_FLIGHT, "horizon"], weight().fill_null(0)

    def mean(values: pl.Expr) -> pl.Expr:
        return pl.when(share.sum() > 0).then((share * values).sum() / share.sum())

    return (
        forecasts.sort("issued_at", maintain_order=True)
        .unique(key, keep="first", maintain_order=True)
        .join(labels.select(*key, "observed", "exposure"), on=key, how="left", maintain_order="left")
        .group_by("system", "horizon", "action")
        .agg(
            forecasts=pl.len(),
            followed=share.sum(),
            predicted=mean(pl.col("probability")),
            observed=mean(pl.col("observed") > 0),
        )
        .sort("system", "horizon", "action")
        .collect()
    )


def with_outcomes(alerts: pl.DataFrame, lives: pl.DataFrame) -> pl.DataFrame:
    """Say whether each alert's part went on to fail, and how much it flew first or has flown since."""
    outcomes = lives.select(*_FLIGHT, "failed", flown_since="observed")
    return alerts.drop("failed", "flown_since").join(outcomes, on=_FLIGHT, how="left", maintain_order="left")

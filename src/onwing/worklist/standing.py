"""Earlier advice that stands, where there is no forecast now or none to trust."""

from datetime import datetime

import polars as pl

from onwing.advice.actions import ACTIONS, ALERTS, NOT_SCORED, OK, REPLACE
from onwing.backtest.alerts import chance_column
from onwing.settings import Settings
from onwing.worklist import PART
from onwing.worklist.lines import data_age, is_stale, joined, most_urgent_first

_STANDING = "its model is being renewed, and any later flights are not yet scored"
_STILL_OPEN = "an earlier alert to replace it is still open"


def of_same_parts(latest: pl.DataFrame, renewed: pl.DataFrame) -> pl.DataFrame:
    """Leave out the lines about parts that have since come off. Both frames have ``renewed_at``."""
    since = renewed.join(latest.select(*PART, then="renewed_at"), on=PART).filter(
        (pl.col("renewed_at") > pl.col("then")) | pl.col("then").is_null()
    )
    return latest.join(since, on=PART, how="anti", maintain_order="left")


def failed_lines(parts: pl.DataFrame, latest: pl.DataFrame, problem: str) -> pl.DataFrame:
    """Return the lines of a system that has no current forecast. Its alerts stand, without their numbers."""
    standing = latest.filter(pl.col("action").is_in(ALERTS)).select(*PART, "action", "due")
    why = problem.splitlines()[0]
    return parts.join(standing, on=PART, how="left").with_columns(
        reason=pl.when(pl.col("action").is_null())
        .then(pl.lit(why))
        .otherwise(pl.lit(f"as last advised; there is no current forecast. {why}")),
        action=pl.col("action").fill_null(NOT_SCORED),
    )


def held(lines: pl.DataFrame, latest: pl.DataFrame) -> pl.DataFrame:
    """Keep readings that are in ``doubt`` from easing an alert. It stands, without their numbers."""
    was, action = (pl.col(name).cast(pl.Enum(ACTIONS)) for name in ("was", "action"))
    kept = (
        lines.select(*PART, "action", "doubt", "model")
        .join(latest.select(*PART, "due", was="action"), on=PART)
        .filter(pl.col("doubt").is_not_null(), pl.col("was").is_in(ALERTS), was < action)
        .select(*PART, "due", "model", action="was", reason="as last advised, since " + pl.col("doubt"))
    )
    return pl.concat([lines.join(kept, on=PART, how="anti"), kept], how="diagonal_relaxed")


def with_open_alerts(lines: pl.DataFrame, alerts: pl.DataFrame) -> pl.DataFrame:
    """Say where ``replace`` has eased. The backtest takes a part off at its first alert, whatever follows."""
    still = alerts.filter(pl.col("closed_at").is_null(), action=REPLACE).select(*PART, is_open=True)
    reason = _noted(_STILL_OPEN, pl.col("is_open") & (pl.col("action") != REPLACE))
    noted = lines.join(still, on=PART, how="left", maintain_order="left")
    return noted.with_columns(reason=reason).drop("is_open")


def with_standing(
    lines: pl.DataFrame, standing: pl.DataFrame, now: datetime, settings: Settings
) -> pl.DataFrame:
    """Put earlier lines back as they were, for systems that wait for a full run to renew their models."""
    kept = (
        standing.join(lines, on=PART, how="semi")
        .drop_nulls([chance_column(horizon) for horizon in settings.labels.horizons])
        .with_columns(reason=_noted(_STANDING))
    )
    if settings.has_calendar:
        kept = kept.with_columns(data_age=data_age(now))
        kept = kept.filter((pl.col("action") != OK) | ~is_stale(now, settings))
    both = pl.concat([lines.join(kept, on=PART, how="anti"), kept], how="diagonal_relaxed")
    return most_urgent_first(both.select(lines.columns), settings)


def _noted(note: str, where: pl.Expr | bool = True) -> pl.Expr:
    """Return the reason with a note, just once: a line that stands may have it from an earlier run."""
    return joined(
        pl.col("reason").str.replace(f"; {note}", "", literal=True), pl.when(where).then(pl.lit(note))
    )

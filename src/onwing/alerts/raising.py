"""Raising and closing alerts.

An alert is raised when a part's action becomes ``inspect`` or ``replace`` and it has no open alert
as urgent. It stays open through ``watch``, so that a part near a threshold alerts once.
"""

from datetime import datetime

import polars as pl

from onwing.advice.actions import ALERTS, OK, REPLACE
from onwing.store.manifest import fingerprint
from onwing.tables import TABLES
from onwing.worklist import PART


def updated(alerts: pl.DataFrame, lines: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """Return all alerts, given the earlier ones and the worklist with its basis and ``renewed_at``."""
    present = lines.select(*PART, action_now="action", renewed_now="renewed_at")
    was_renewed = pl.col("renewed_now") > pl.max_horizontal("renewed_at", "flight_start")
    why = (
        pl.when(pl.col("action_now").is_null())
        .then(pl.lit("it left the records"))
        .when(was_renewed)
        .then(pl.lit("it was renewed"))
        .when(pl.col("action_now") == OK)
        .then(pl.lit("it cleared"))
    )
    is_open = pl.col("closed_at").is_null()
    alerts = (
        alerts.join(present, on=PART, how="left", maintain_order="left")
        .with_columns(
            closed_at=pl.when(is_open & why.is_not_null()).then(pl.lit(now)).otherwise("closed_at"),
            closed_as=pl.when(is_open).then(why).otherwise("closed_as"),
        )
        .drop("action_now", "renewed_now")
    )

    earlier = alerts.group_by(PART).agg(
        earlier=pl.len(), has_open=is_open.any(), has_replace=(is_open & (pl.col("action") == REPLACE)).any()
    )
    is_covered = pl.when(pl.col("action") == REPLACE).then("has_replace").otherwise("has_open")
    new = (
        lines.filter(pl.col("action").is_in(ALERTS) & pl.col("remaining").is_not_null())
        .join(earlier, on=PART, how="left", maintain_order="left")
        .filter(~is_covered.fill_null(False))
    )
    # A run that is stopped before it notes an alert raises it again, under the same id.
    ids = [fingerprint(row)[:16] for row in new.select(*PART, "flight_id", "action", "earlier").iter_rows()]
    declared = TABLES["alerts"].empty()
    new = new.with_columns(alert_id=pl.Series(ids, dtype=pl.String), raised_at=pl.lit(now))
    kept = [name for name in new.columns if name in declared.columns or name.startswith("probability_")]
    return pl.concat([declared, alerts, new.select(kept)], how="diagonal_relaxed")

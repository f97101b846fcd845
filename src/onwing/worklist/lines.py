"""The worklist's lines: what the policy advises, held back from ``ok`` wherever the data is in doubt."""

from datetime import datetime, timedelta

import polars as pl

from onwing.advice import status
from onwing.advice.actions import ACTIONS, NOT_SCORED, OK, WATCH
from onwing.backtest.advice import advise
from onwing.backtest.alerts import chance_column
from onwing.settings import Settings, microseconds
from onwing.worklist import PART

# An aircraft's recent use is that of so long, up to its last flight.
RECENT = timedelta(days=30)
# A due date further off than this is no date.
FURTHEST_DAYS = 3650

_UNREPAIRED = "its failure has no repair on record, and the numbers are for the part that replaces it"
_DAY = 86_400e6


def system_lines(tables: dict[str, pl.DataFrame], settings: Settings) -> pl.DataFrame:
    """Return one system's lines, from its ``forecast``, ``remaining_life``, ``evidence`` and ``policies``.

    Their ``doubt`` says what is wrong with the last flight's readings, if anything is.
    """
    forecast, horizons = tables["forecast"], settings.labels.horizons
    parts = tables["remaining_life"].rename({"reason": "remark"})
    unscored = parts.filter(status=status.NOT_SCORED).select(
        *PART, action=pl.lit(NOT_SCORED), reason="remark", doubt=pl.lit(None, pl.String)
    )
    if unscored.height == parts.height:
        return unscored
    for horizon in horizons:
        chances = forecast.filter(horizon=horizon).select(
            *PART, pl.col("probability").alias(chance_column(horizon))
        )
        parts = parts.join(chances, on=PART, validate="1:1")
    scored = parts.join(tables["evidence"], on=PART, validate="1:1").drop("as_of")
    advised = advise(tables["policies"].row(0, named=True), scored, settings.usage_unit)

    is_doubtful = pl.col("status") == status.DOUBTFUL
    contradiction = pl.any_horizontal(
        pl.when(pl.col(chance_column(horizon)) >= 0.5)
        .then(pl.col("lower") > horizon)
        .otherwise((pl.col("upper") < horizon) & (pl.col("upper") < (settings.labels.life_cap or horizon)))
        for horizon in horizons
    )
    lines = advised.with_columns(reason=joined(pl.when(~is_doubtful).then("remark"), pl.col("reason")))
    # A forecast's own doubt already names the sensors that the champion leans on.
    doubt = pl.when(is_doubtful).then("remark").otherwise("in the last flight, " + pl.col("warning"))
    lines = _doubt(lines.with_columns(doubt=doubt), pl.col("doubt"))
    lines = _doubt(lines, pl.when(contradiction).then(pl.lit("the chance and the remaining life disagree")))
    return pl.concat([lines, unscored], how="diagonal_relaxed")


def dated(lines: pl.DataFrame, flights: pl.DataFrame, now: datetime, settings: Settings) -> pl.DataFrame:
    """Add each line's last flight, the age of its data and its due date, and put the most urgent first."""
    end, usage = pl.col("end"), pl.col("usage")
    is_recent = end > end.max() - RECENT
    days = (end.max() - pl.col("start").min()).dt.total_microseconds() / _DAY
    use = flights.group_by("aircraft_id").agg(
        flight_id=pl.col("flight_id").last(),
        as_of=end.max(),
        daily=(usage.max() - usage.filter(~is_recent).max().fill_null(0)) / days.clip(1, RECENT.days),
    )
    lines = lines.drop("flight_id", "as_of", strict=False).join(use, on="aircraft_id", how="left")
    if settings.has_calendar:
        wait = pl.col("due_in") / pl.col("daily")
        wait = pl.when(wait <= FURTHEST_DAYS).then(wait * _DAY).cast(pl.Int64)
        due = pl.col("as_of") + pl.duration(microseconds=wait)
        day = due.dt.convert_time_zone(settings.source.timezone).dt.date()
        # An alert that stands as last advised comes with its date.
        lines = lines.with_columns(due=pl.coalesce(day, "^due$"), data_age=data_age(now))
        is_old = is_stale(now, settings) & (pl.col("action") != NOT_SCORED)
        lines = _doubt(lines, pl.when(is_old).then(pl.format("its data is {} days old", "data_age")))
    return most_urgent_first(lines, settings)


def with_unrepaired(
    lines: pl.DataFrame,
    records: dict[str, pl.DataFrame],
    flights: pl.DataFrame,
    now: datetime,
    settings: Settings,
) -> pl.DataFrame:
    """Doubt the lines of parts that have failed and may still be on.

    With no repair on record, a forecast is for the part's successor. That is taken on trust only once the
    aircraft has flown again and the repair window has passed.
    """
    stops = pl.concat(records[name].select(*PART, "sequence") for name in ("removals", "installations"))
    changed = stops.group_by(PART).agg(changed=pl.col("sequence").max())
    last = flights.group_by("aircraft_id").agg(last=pl.col("sequence").max())
    is_recent = pl.col("time") >= now - timedelta(microseconds=microseconds(settings.parts.repair_window))
    unrepaired = (
        records["failures"]
        .join(changed, on=PART, how="left", validate="m:1")
        .join(last, on="aircraft_id", validate="m:1")
        .filter(pl.col("sequence") > pl.col("changed").fill_null(-1))
        .filter(is_recent | (pl.col("sequence") == pl.col("last")))
    )
    is_unrepaired = pl.struct(PART).is_in(unrepaired.select(PART).to_struct().implode())
    return _doubt(lines, pl.when(is_unrepaired & (pl.col("action") != NOT_SCORED)).then(pl.lit(_UNREPAIRED)))


def data_age(now: datetime) -> pl.Expr:
    return (_since_last_flight(now) / _DAY).round(1)


def is_stale(now: datetime, settings: Settings) -> pl.Expr:
    return _since_last_flight(now) > microseconds(settings.alerts.stale_after)


def _since_last_flight(now: datetime) -> pl.Expr:
    return (pl.lit(now) - pl.col("as_of")).dt.total_microseconds().clip(0)


def most_urgent_first(lines: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    chances = [chance_column(horizon) for horizon in settings.labels.horizons]
    return lines.sort(
        pl.col("action").cast(pl.Enum(ACTIONS)),
        *(-pl.col(name).round(2) for name in chances),
        "due_in",
        "remaining",
        *PART,
        nulls_last=True,
    )


def joined(*phrases: pl.Expr) -> pl.Expr:
    return pl.concat_str(phrases, separator="; ", ignore_nulls=True)


def _doubt(lines: pl.DataFrame, doubt: pl.Expr) -> pl.DataFrame:
    """A doubt turns ``ok`` into ``watch``, and is added to any other action's reason."""
    is_held = doubt.is_not_null() & (pl.col("action") == OK)
    return lines.with_columns(
        action=pl.when(is_held).then(pl.lit(WATCH)).otherwise("action"),
        reason=pl.when(is_held).then(doubt).otherwise(joined(pl.col("reason"), doubt)),
    )

"""What is new, worse or cleared since the last run, and why.

Each line is kept with hashes of its aircraft's data and its part's records up to its last flight.
If those times hash otherwise now, the past has been corrected.
"""

from dataclasses import dataclass

import polars as pl

from onwing.advice.actions import INSPECT, NOT_SCORED, OK, REPLACE, WATCH
from onwing.store.blocks import hashed
from onwing.tables import TABLES
from onwing.worklist import PART

NEW, WORSE, BETTER, CLEARED = "new", "worse", "better", "cleared"

_LEVELS = {OK: 0, NOT_SCORED: 0, WATCH: 1, INSPECT: 2, REPLACE: 3}
# What a line is kept with, beyond the worklist's columns.
BASIS = {name: kind for name, kind in TABLES["worklist_basis"].schema.items() if name not in PART}


def flight_hashes(means: pl.DataFrame) -> pl.DataFrame:
    """``means`` has ``flight_id`` and the sensors' means. One that a flight lacks adds nothing to it."""
    total = pl.zeros(means.height, pl.Int64, eager=True)
    for column in means.get_columns()[1:]:
        total += hashed(pl.DataFrame({"value": column, "name": column.name})).set(column.is_null(), 0)
    return means.select("flight_id", readings=total)


@dataclass(frozen=True)
class Known:
    """Hashes, each with its ``time``: of aircraft's flights and messages, and of parts' records."""

    data: pl.DataFrame
    records: pl.DataFrame

    @classmethod
    def of(
        cls,
        flights: pl.DataFrame,
        readings: pl.DataFrame,
        messages: pl.DataFrame,
        records: list[pl.DataFrame],
    ) -> "Known":
        """``readings`` is the table ``flight_hashes``."""
        flown = flights.join(readings, on="flight_id", how="left", validate="1:1")
        flown = flown.select("aircraft_id", "start", "readings", time="end")
        data = [flown, messages.select("aircraft_id", "time", "code")]
        events = [own.select(*PART, "time", table=pl.lit(number)) for number, own in enumerate(records)]
        return cls(
            pl.concat(own.select("aircraft_id", "time", hash=hashed(own)) for own in data),
            pl.concat(own.select(*PART, "time", hash=hashed(own)) for own in events),
        )

    def until(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Add ``data`` and ``records`` up to each line's ``as_of``, and ``all_records``."""
        by_then = pl.col("hash").filter(pl.col("time") <= pl.col("as_of")).sum()
        aircraft = lines.select("aircraft_id", "as_of").unique("aircraft_id")
        data = self.data.join(aircraft, on="aircraft_id").group_by("aircraft_id").agg(data=by_then)
        records = (
            self.records.join(lines.select(*PART, "as_of"), on=PART)
            .group_by(PART)
            .agg(records=by_then, all_records=pl.col("hash").sum())
        )
        return (
            lines.drop("data", "records", "all_records", strict=False)
            .join(data, on="aircraft_id", how="left", maintain_order="left")
            .join(records, on=PART, how="left", maintain_order="left")
            .with_columns(pl.col("data", "records", "all_records").fill_null(0))
        )


def compared(lines: pl.DataFrame, before: pl.DataFrame, known: Known) -> pl.DataFrame:
    """Add ``was``, ``change`` and ``cause`` to lines that have their ``BASIS``, given the last run's."""
    again = known.until(before)
    then = before.select(
        *PART,
        was="action",
        old_as_of="as_of",
        old_model="model",
        old_settings="settings",
        # A record after the last flight is new, even if it is filed late.
        is_corrected=(pl.col("data") != again["data"]) | (pl.col("records") != again["records"]),
        has_later=pl.col("all_records") - pl.col("records") != again["all_records"] - again["records"],
    )
    action, was = pl.col("action"), pl.col("was")
    level, old_level = (name.replace_strict(_LEVELS, default=0) for name in (action, was))
    change = (
        pl.when((action == NOT_SCORED) & (was != NOT_SCORED))
        .then(pl.lit(WORSE))
        .when(level > old_level)
        .then(pl.when(old_level == 0).then(pl.lit(NEW)).otherwise(pl.lit(WORSE)))
        .when(level < old_level)
        .then(pl.when(level == 0).then(pl.lit(CLEARED)).otherwise(pl.lit(BETTER)))
    )
    has_model, had_model = pl.col("model").is_not_null(), pl.col("old_model").is_not_null()
    causes = {
        "no current forecast": had_model & ~has_model,
        "being scored again": has_model & ~had_model,
        "new flights": (pl.col("as_of") > pl.col("old_as_of")).fill_null(pl.col("as_of").is_not_null()),
        "new records": pl.col("has_later"),
        "corrected records": pl.col("is_corrected"),
        "a new model": pl.col("model") != pl.col("old_model"),
        "changed settings": pl.col("settings") != pl.col("old_settings"),
    }
    found = pl.concat_str(
        [pl.when(holds).then(pl.lit(name)) for name, holds in causes.items()],
        separator=", ",
        ignore_nulls=True,
    )
    cause = (
        pl.when(was.is_null())
        .then(pl.lit("its first forecast"))
        .when(found != "")
        .then(found)
        .otherwise(pl.lit("time passing"))
    )
    return (
        lines.drop("was", "change", "cause", strict=False)
        .join(then, on=PART, how="left", maintain_order="left", validate="1:1")
        .with_columns(change=change, cause=pl.when(change.is_not_null()).then(cause))
        .drop(then.columns[len(PART) + 1 :])
    )

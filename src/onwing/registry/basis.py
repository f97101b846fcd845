"""What a training was based on, and what has changed since."""

import operator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from onwing.evaluation.dataset import Dataset
from onwing.features.catalog import AGE, IN_FLIGHT
from onwing.graph import STAGES
from onwing.settings import Settings, microseconds
from onwing.store.blocks import hashed
from onwing.wear.history import History

ROW = ["flight_id", "position"]
# A fleet without a calendar has an old model once its flights have grown by this share.
MOST_GROWTH = 0.1
_ROUNDING = 1e-6
_HASHED_AT_ONCE = 32


def training_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings that shape a model, by their keys."""
    found: dict[str, Any] = {}
    for name in STAGES["train"].settings:
        value = operator.attrgetter(name)(settings)
        each = {f"{name}.{key}": own for key, own in value} if isinstance(value, BaseModel) else {name: value}
        found |= to_jsonable_python(each, inf_nan_mode="strings")
    return found


def has_readings(history: History) -> pl.Series:
    """Mark the flights that have any. They may land after their flight."""
    found = np.zeros(len(history), bool)
    for feature in history.features:
        if feature.sensor and feature.window == IN_FLIGHT:
            found |= ~np.isnan(history.values[feature.feature])
    return pl.Series(found)


class Summary(BaseModel):
    """The part of a basis that does not go by flight.

    Attributes
    ----------
    release : fingerprints the code, and ``data`` all that it was built from.
    failures : how many each aircraft had.
    inputs : the unfitted features that the models cannot do without.
    hashed : the features behind each flight's ``key``.
    """

    release: str
    data: str
    settings: dict[str, Any]
    failures: dict[str, int]
    inputs: list[str]
    hashed: list[str]


@dataclass(frozen=True)
class Present:
    """A system's data, settings and code as they are now. ``digest`` is a summary's ``data``."""

    data: Dataset
    lives: pl.DataFrame
    failures: dict[str, int]
    settings: Settings
    release: str
    digest: str

    def rows(self, names: list[str]) -> pl.DataFrame:
        """Return each row of the history with its life label, and a hash of some features."""
        history, key = self.data.history, pl.Series([0] * len(self.data.history))
        for first in range(0, len(names), _HASHED_AT_ONCE):
            columns = [
                pl.Series(name, history.column(name)) for name in names[first : first + _HASHED_AT_ONCE]
            ]
            key = hashed(pl.DataFrame([key, *columns]))
        return history.instances.with_columns(key=key).join(
            self.lives.select(*ROW, "observed", "failed"), on=ROW, how="left", maintain_order="left"
        )


@dataclass(frozen=True)
class Basis:
    """``rows`` has each flight's life label and ``key``, and any out-of-fold predictions by target."""

    summary: Summary
    rows: pl.DataFrame

    @classmethod
    def of(cls, now: Present, inputs: list[str]) -> Self:
        history, settings = now.data.history, now.settings
        read = [feature.feature for feature in history.features if feature.sensor and feature.span == 1]
        names = sorted({AGE, *read, *inputs})
        # Readings that are still on their way are news, and no correction.
        recent = pl.col("end").max() - timedelta(microseconds=microseconds(settings.source.look_back))
        is_open = (pl.col("end") > recent) | (pl.col("end") == pl.col("end").max().over("aircraft_id"))
        is_open |= ~has_readings(history)
        key = pl.when(~is_open | (not settings.has_calendar)).then("key")
        summary = Summary(
            release=now.release,
            data=now.digest,
            settings=training_settings(settings),
            failures=now.failures,
            inputs=inputs,
            hashed=names,
        )
        return cls(summary, now.rows(names).select(*ROW, key, "observed", "failed"))

    def changed_settings(self, settings: Settings) -> list[str]:
        """A key that the release of that time did not have is no change."""
        before = self.summary.settings
        return [key for key, value in training_settings(settings).items() if before.get(key, value) != value]

    def missing_inputs(self, history: History) -> list[str]:
        return sorted(set(self.summary.inputs) - {feature.feature for feature in history.features})

    def correction(self, now: Present) -> str | None:
        """Say how the past differs from what it was then. A life that merely went on does not."""
        rows = self.rows.join(now.rows(self.summary.hashed), on=ROW, how="left", suffix=" now")
        if gone := rows["end"].null_count():
            return f"flights were deleted ({gone:,})"
        longer = pl.col("observed now") - pl.col("observed")
        is_refuted = (
            pl.when(longer.is_null())
            .then(pl.col("observed").is_null() != pl.col("observed now").is_null())
            .when(longer.abs() <= _ROUNDING)
            .then(pl.col("failed") != pl.col("failed now"))
            .otherwise(pl.col("failed") | (longer < 0))
        )
        fewer = any(now.failures.get(name, 0) < count for name, count in self.summary.failures.items())
        if fewer or rows.select(is_refuted.any()).item():
            return "failures or other records were filed late, corrected or deleted"
        if changed := (rows["key"] != rows["key now"]).sum():
            return f"the readings or records of flights were corrected ({changed:,})"
        return None

    def new_failures(self, now: Present) -> int:
        return sum(now.failures.values()) - sum(self.summary.failures.values())

    def is_known(self, history: History) -> pl.Series:
        """Mark the rows of a history that there were then."""
        known = self.rows.select(*ROW, known=True)
        return history.instances.join(known, on=ROW, how="left", maintain_order="left")["known"].is_not_null()

    def age(self, now: Present) -> str | None:
        """Say how old it is, if it is too old. The clock is the data's, so a parked fleet's stands still."""
        ends, is_known = now.data.history.instances["end"], self.is_known(now.data.history)
        if not now.settings.has_calendar:
            growth = len(ends) / self.rows.height - 1
            return f"the flights have grown by {growth:.0%}" if growth >= MOST_GROWTH else None
        then, latest = ends.filter(is_known).max(), ends.max()
        assert isinstance(then, datetime) and isinstance(latest, datetime)
        days = (latest - then).days
        is_old = days >= now.settings.retraining.max_age_days
        return f"the model is {days:,} days older than the last flight" if is_old else None

"""What each feature is called, and what it describes."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from onwing.tables import TABLES


@dataclass(frozen=True)
class Feature:
    """A row of ``feature_catalog``."""

    feature: str
    kind: str
    sensor: str | None = None
    window: str | None = None
    span: int = 1
    system: str | None = None
    position: str | None = None

    def __post_init__(self) -> None:
        # Neither Arrow nor SQL can name a column with a NUL, which a padded code or system may hold.
        object.__setattr__(self, "feature", self.feature.replace("\0", "\N{SYMBOL FOR NULL}"))

    @classmethod
    def pair(cls, sensor: str, window: str, span: int = 1) -> list[Self]:
        return [cls(f"{sensor} {kind} {window}", kind, sensor, window, span) for kind in ("mean", "variance")]


# Features, each with its value after every flight, in the order of the flights dimension.
Columns = dict[Feature, pl.Series]

IN_FLIGHT = "in flight"
AGE = "part age"
# The kinds of feature that come from fault messages.
CODE_KINDS = ("code", "since")
# The kinds of fitted feature that are made from all the signals of wear together.
WEAR_KINDS = ("index", "life", "pattern")

# A sensor is stuck if it does not vary, and across the fleet's flights that is rarer than this.
STUCK_SHARE = 0.1


def over_last(span: int) -> str:
    return IN_FLIGHT if span == 1 else f"over last {span} flights"


def at_position(position: str) -> str:
    return f" at position {position}" if position else ""


def to_table(features: list[Feature]) -> pl.DataFrame:
    return pl.DataFrame([vars(feature) for feature in features], schema=TABLES["feature_catalog"].schema)


def from_table(catalog: pl.DataFrame) -> list[Feature]:
    return [Feature(**row) for row in catalog.iter_rows(named=True)]

"""How a table is declared. Its gate, its stored types and the data dictionary derive from this."""

from dataclasses import dataclass, field
from typing import Literal

import polars as pl

Type = Literal["text", "integer", "number", "boolean", "time", "date"]

TIME = pl.Datetime("us", "UTC")
DTYPES: dict[Type, pl.DataType] = {
    "text": pl.String(),
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "time": TIME,
    "date": pl.Date(),
}
SQL_TYPES: dict[Type, str] = {
    "text": "VARCHAR",
    "integer": "BIGINT",
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "time": "TIMESTAMPTZ",
    "date": "DATE",
}


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    meaning: str
    nullable: bool = False
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Bound:
    """The undeclared numbers whose names start with ``prefix`` are at least ``low``, or with none, finite."""

    prefix: str = ""
    low: float | None = None


@dataclass(frozen=True)
class Table:
    """One table.

    Attributes
    ----------
    grain : what one row is.
    references : for a column, the table that must hold its values in a column of the same name.
    rules : for each further expectation, the SQL condition that picks the rows of ``t`` that break it.
    others : what the undeclared columns hold, if the table has any.
    rules_of_others : the expectations of those columns.
    others_listed_in : the table and column that give their order, if it is not the alphabet's or the shards'.
    in_blocks : whether its shards are kept from run to run, and gated only when they are new.
    hides_nan : whether a NaN in its other columns is read as null.
    """

    name: str
    stage: str
    grain: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    references: dict[str, str] = field(default_factory=dict)
    rules: dict[str, str] = field(default_factory=dict)
    may_be_empty: bool = False
    others: str = ""
    rules_of_others: dict[str, Bound] = field(default_factory=dict)
    others_listed_in: tuple[str, str] | None = None
    in_blocks: bool = False
    hides_nan: bool = False

    @property
    def schema(self) -> dict[str, pl.DataType]:
        return {column.name: DTYPES[column.type] for column in self.columns}

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Put the declared columns first, in their declared types, and keep others only if declared."""
        schema = self.schema
        declared = [frame[name].cast(dtype) for name, dtype in schema.items()]
        others = [series for series in frame if series.name not in schema] if self.others else []
        return pl.DataFrame(declared + others)


# What tells one system's parts apart.
PLACE = ["aircraft_id", "position"]

AIRCRAFT_ID = Column("aircraft_id", "text", "The aircraft")
FLIGHT_ID = Column("flight_id", "text", "The flight")
SYSTEM = Column("system", "text", "The aircraft system")
POSITION = Column("position", "text", "Which of several such parts, such as engine 1; empty if there is one")
HORIZON = Column("horizon", "integer", "How far ahead, in usage", low=1)
SENSOR = Column("sensor", "text", "The sensor")

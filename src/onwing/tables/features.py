"""Moments and features: computed once for the whole fleet, with nothing fitted."""

from onwing.tables.schema import AIRCRAFT_ID, FLIGHT_ID, Bound, Column, Table
from onwing.tables.star import BLOCK_COLUMNS

_CATALOG_COLUMNS = (
    Column("feature", "text", "The column's name"),
    Column("kind", "text", "mean, variance, spread, peak, age, renewal, code, since or attribute"),
    Column("sensor", "text", "The sensor behind it", nullable=True),
    Column("window", "text", "Its window in words; a mean and a variance pair up by it", nullable=True),
    Column("span", "integer", "How many flights it looks at", low=1),
    Column("system", "text", "The system whose part it describes", nullable=True),
    Column("position", "text", "That part's position, or a fault code's", nullable=True),
)

FEATURE_TABLES = (
    Table(
        "moments",
        "moments",
        "one window of one flight at one resolution; exported with one row per sensor",
        (
            AIRCRAFT_ID,
            FLIGHT_ID,
            Column("resolution", "text", "Such as `5m`, `flight`, or `5 flights` for a trailing window"),
            Column("window_start", "time", "When the window begins"),
        ),
        key=("flight_id", "resolution", "window_start"),
        references={"flight_id": "flights"},
        rules_of_others={
            "no variance is negative": Bound("variance:", low=0),
            "every mean and variance is finite": Bound(),
        },
        others="`count:SENSOR`, `mean:SENSOR` and `variance:SENSOR`; exported without `:SENSOR`",
        in_blocks=True,
    ),
    Table(
        "flight_blocks",
        "moments",
        "one flight, in the order of `flights`; for the next run",
        (FLIGHT_ID, *BLOCK_COLUMNS, Column("reading_block", "text", "Its block of readings", nullable=True)),
        key=("key",),
    ),
    Table(
        "operating_points",
        "moments",
        "one of up to 16 groups of a flight's readings that are alike in `sensors.conditions`",
        (
            AIRCRAFT_ID,
            FLIGHT_ID,
            Column("point", "integer", "Its number within the flight", low=1),
            Column("count", "integer", "Its readings", low=1),
        ),
        key=("flight_id", "point"),
        references={"flight_id": "flights"},
        may_be_empty=True,
        others="`mean:SENSOR`, and `covariance:A:B` for each pair of conditions",
        in_blocks=True,
    ),
    Table(
        "features",
        "features",
        "one flight: what was known at its end",
        (AIRCRAFT_ID, FLIGHT_ID),
        key=("flight_id",),
        references={"flight_id": "flights"},
        rules_of_others={"every feature is finite or null": Bound()},
        others="one per feature",
        others_listed_in=("feature_catalog", "feature"),
        in_blocks=True,
    ),
    Table(
        "feature_catalog",
        "features",
        "one column of `features`",
        _CATALOG_COLUMNS,
        key=("feature",),
    ),
    Table(
        "block_features",
        "features",
        "one sensor's feature in one block of `features`; for the next run",
        _CATALOG_COLUMNS,
        may_be_empty=True,
    ),
)

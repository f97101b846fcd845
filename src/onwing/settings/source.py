"""The settings that say where the input is, and how it is read."""

from typing import Literal, Self

from pydantic import (
    Field,
    StrictBool,
    StrictFloat,
    field_validator,
    model_validator,
)

from onwing.settings.kinds import (
    PASSWORD_VARIABLE,
    AircraftRule,
    ColumnNames,
    DateFormat,
    DateOrder,
    Duration,
    FilePath,
    SheetNames,
    Span,
    Url,
    Variable,
    Zone,
    microseconds,
)
from onwing.settings.section import Section

BOTH_NEEDED = "[source.flights] and [source.readings] each need a path"


class TableSource(Section):
    """Where one input table is, in files or in a database, and any columns named otherwise there."""

    path: FilePath = ""
    table: str = ""
    query: str = ""
    url: Url | None = None
    password_env: Variable | None = None
    columns: ColumnNames = {}
    sheet: SheetNames = ()
    aircraft_from: AircraftRule | None = None
    timezone: Zone | None = None
    date_order: DateOrder = None
    date_format: DateFormat | None = None
    decimal: Literal[".", ","] | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        places = [place for place in (self.path, self.table.strip(), self.query.strip()) if place]
        if len(places) > 1 or not (places or "path" in self.model_fields_set):
            raise ValueError("it needs one of path, table and query")
        if "://" in self.path + self.table or (self.url and not self.in_database):
            raise ValueError("a database is named by url, together with a table or a query")
        return self

    @property
    def in_database(self) -> bool:
        return bool(self.table.strip() or self.query.strip())


class CmapssSource(Section):
    train: FilePath
    test: FilePath | None = None
    remaining_life: FilePath | None = None


class NcmapssSource(Section):
    """Test engines are read up to their cycle ``test_cycles``, or else to their end."""

    path: FilePath
    test_cycles: Span | None = None


class GarminSource(Section):
    """Logs of the one ``aircraft``, or else in a subfolder for each."""

    path: FilePath
    aircraft: str | None = Field(default=None, pattern=r"\S")


class Source(Section):
    url: Url | None = None
    password_env: Variable = PASSWORD_VARIABLE
    look_back: Duration = "2d"
    timezone: Zone = "UTC"
    date_order: DateOrder = None
    date_format: DateFormat | None = None
    decimal: Literal[".", ","] | None = None
    check_clocks: StrictBool = True
    max_rejected_share: StrictFloat = Field(default=0.01, ge=0, le=1)
    flights: TableSource | None = None
    readings: TableSource | None = None
    failures: TableSource | None = None
    removals: TableSource | None = None
    installations: TableSource | None = None
    messages: TableSource | None = None
    aircraft: TableSource | None = None
    truth: TableSource | None = None
    cmapss: CmapssSource | None = None
    ncmapss: NcmapssSource | None = None
    garmin: GarminSource | None = None

    @model_validator(mode="after")
    def _databases_are_named(self) -> Self:
        for name, where in self.tables.items():
            if where.in_database and not (where.url or self.url):
                raise ValueError(f"[source.{name}] has a table or a query, but no url names its database")
        return self

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = {
            "[source.cmapss]": self.cmapss,
            "[source.ncmapss]": self.ncmapss,
            "input tables": self.tables,
        }
        if len(given := [name for name, kind in kinds.items() if kind]) > 1:
            raise ValueError(f"give either {given[0]} or {given[1]}, not both")
        if self.garmin and (self.flights or self.readings or self.cmapss or self.ncmapss):
            raise ValueError("[source.garmin] gives the flights and readings; leave out any other source")
        if not (self.cmapss or self.ncmapss or self.garmin or self.readings):
            raise ValueError(BOTH_NEEDED)
        return self

    @property
    def tables(self) -> dict[str, TableSource]:
        return {name: value for name, value in self if isinstance(value, TableSource)}

    @property
    def files(self) -> dict[str, TableSource]:
        return {name: where for name, where in self.tables.items() if not where.in_database}


class Periods(Section):
    """How running time is cut up where there are no flights. A reading stands for ``interval``."""

    length: str
    interval: str

    @model_validator(mode="after")
    def _holds_a_reading(self) -> Self:
        if not microseconds(self.interval) <= microseconds(self.length) <= microseconds("7d"):
            raise ValueError(f"length {self.length!r} should be from interval, {self.interval!r}, to '7d'")
        return self


class Sensors(Section):
    sentinels: tuple[StrictFloat, ...] = (-9999.0,)
    required: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    units: dict[str, str] = {}
    sentinels_of: dict[str, tuple[StrictFloat, ...]] = {}
    ranges: dict[str, tuple[StrictFloat, ...]] = {}

    @field_validator("ranges")
    @classmethod
    def _low_then_high(cls, ranges: dict[str, tuple[float, ...]]) -> dict[str, tuple[float, ...]]:
        for name, bounds in ranges.items():
            if len(bounds) != 2 or not bounds[0] < bounds[1]:
                raise ValueError(f"{name} should be [lowest, highest], such as [0, 1200] or [0, inf]")
        return ranges

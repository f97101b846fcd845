"""Long readings, one row for each value, turned into a column for each sensor."""

import dataclasses
import re

import numpy as np
import polars as pl

from onwing.errors import InputError
from onwing.sources.base import KEYS, NO_REJECTS, ROW, Batch
from onwing.sources.columns import LONG
from onwing.sources.limits import MAX_COLUMNS
from onwing.sources.names import is_identifier, plain, sensor_key
from onwing.sources.numbers import is_blank, looks_like_numbers
from onwing.sources.pivot import pivoted

_PLACE = re.compile(r"(?:position|pos|engine|eng|side|cylinder)(?:no|number|id)?", re.IGNORECASE)
_REMARK = re.compile(r".*(?:quality|status|flag|valid|validity|rate|unit|units)(?:code)?", re.IGNORECASE)
_UNIT = re.compile(r"(?:eng|engineering|sensor|parameter|value)?units?(?:code|name|ofmeasure)?|uom", re.I)


def is_unit(column: str) -> bool:
    """Say whether a further column of long readings is named like the values' unit."""
    return bool(_UNIT.fullmatch(plain(column)))


class LongReadings:
    """Widens the batches of one source, in which a sensor keeps the spelling that it first had."""

    def __init__(self, ignored: set[str]) -> None:
        self._ignored = ignored
        self._spellings: dict[str, str] = {}

    def values(self, names: pl.Series, columns: list[pl.Series]) -> pl.Series:
        """Return the column ``value``, blank for what is no sensor. Refuse any other that matters."""
        for column in columns:
            name = column.name
            if name == "value" or sensor_key(name) in self._ignored or _REMARK.fullmatch(plain(name)):
                continue
            if _PLACE.fullmatch(plain(name)) or (
                not is_identifier(name) and column.count() and looks_like_numbers(column)
            ):
                raise InputError(
                    f"it has a row for each value, and a further column {name!r}. If that tells sensors "
                    "apart, add it to their names under [source.readings]: "
                    f'columns = {{ sensor = ["...", "{name}"] }}. '
                    "If not, list it in sensors.ignore."
                )
        values = next(column for column in columns if column.name == "value")
        unused = [name for name in names.unique().drop_nulls() if not self._is_sensor(name)]
        if not unused:
            return values
        return values.zip_with(~names.is_in(unused).fill_null(False), values.clear(len(values)))

    def units(
        self, batch: Batch, names: pl.Series, values: pl.Series, columns: list[pl.Series]
    ) -> dict[str, list[tuple[str, str]]]:
        """Return a batch's ``units``, as its further ``columns`` give them for the values that are used."""
        units = next(
            (c for c in columns if is_unit(c.name) and sensor_key(c.name) not in self._ignored), None
        )
        if units is None:
            return {}
        rows = pl.DataFrame({ROW: batch.numbers, "sensor": names, "unit": units.cast(pl.String)})
        rows = rows.filter(values.is_not_null())
        if isinstance(batch.sources, str):
            rows = rows.with_columns(source=pl.lit(""))
        else:
            rows = rows.join(batch.sources, on=ROW)
        rows = rows.select("source", "sensor", "unit").unique().drop_nulls().sort(pl.all())
        pieces = rows.filter(~is_blank(rows["unit"])).partition_by("source", as_dict=True, include_key=False)
        return {source: own.rows() for (source,), own in pieces.items()}

    def widened(self, batch: Batch) -> list[Batch]:
        """Return batches by groups of sensors. A sensor's second value at one time makes a second row."""
        written = sorted(batch.frame["sensor"].unique().to_list())
        for name in written:
            if self._is_sensor(name):
                self._spellings.setdefault(sensor_key(name), " ".join(name.split()))
        if len(self._spellings) > MAX_COLUMNS:
            raise InputError(f"it has more than the limit of {MAX_COLUMNS:,} sensors.")
        rows = batch.frame.hstack([batch.numbers.alias(ROW)])
        rows = rows.drop_nulls("value") if rows["value"].has_nulls() else rows
        pieces = np.zeros(rows.height, np.uint32)
        if not isinstance(batch.sources, str):
            # What is made of one piece must not depend on the others: they share no row and no header.
            rows = rows.join(batch.sources, on=ROW, maintain_order="left")
            pieces = rows["source"].rank("dense").to_numpy()
            own = rows.select(ROW, pl.col("sensor").str.replace_all(r"\s+", " "))
            sources = batch.sources.join(own, on=ROW, how="left", maintain_order="left")
            batch = dataclasses.replace(batch, sources=sources)
        if rows.is_empty():
            return [dataclasses.replace(batch, frame=rows.select(KEYS), numbers=rows[ROW])]
        used = list(filter(self._is_sensor, written))
        keys = sorted(set(map(sensor_key, used)))
        codes = {key: code for code, key in enumerate(keys)}
        sensors = rows["sensor"].replace_strict({name: codes[sensor_key(name)] for name in used}).to_numpy()
        batches = []
        for frame, numbers in pivoted(rows, pieces, sensors, [self._spellings[key] for key in keys]):
            batches.append(dataclasses.replace(batch, frame=frame, numbers=numbers))
            # The first accounts for all the rows that were read.
            batch = dataclasses.replace(batch, rows=0, rejects=NO_REJECTS, flights=None, units={})
        return batches

    def _is_sensor(self, name: str) -> bool:
        is_key = plain(name) in map(plain, KEYS)
        return not (is_key or is_identifier(name) or sensor_key(name) in self._ignored)


def refuse_unnamed_sensors(sensors: list[pl.Series], columns: list[pl.Series]) -> None:
    """Were long readings taken for wide ones, all their sensors would be mixed into one named ``value``."""
    if len(sensors) != 1 or plain(sensors[0].name) not in map(plain, LONG["value"]):
        return
    for column in columns:
        if column.name != sensors[0].name and 1 < column.n_unique() < len(column):
            raise InputError(
                f"its only sensor would be {sensors[0].name!r}. If {column.name!r} names each row's sensor,"
                " say so under [source.readings]: "
                f'columns = {{ sensor = "{column.name}", value = "{sensors[0].name}" }}. '
                f"If not, give {sensors[0].name!r} its sensor's name."
            )

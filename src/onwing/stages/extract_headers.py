"""What each source of readings says of its sensors. It is stored, so that it is known without rereading."""

import collections
import json
from typing import Any

import polars as pl

from onwing.errors import InputError
from onwing.sources.base import KEYS, Batch
from onwing.sources.names import sensor_key, unit_key


class Headers:
    """Three JSON lists for each source, as in the table ``input_stamps``. Most sources have the same."""

    def __init__(self, kept: pl.DataFrame) -> None:
        self._lists = {
            name: dict(kept.select("source", name).iter_rows()) for name in ("sensors", "ignored", "units")
        }

    def note(self, batch: Batch, sources: list[str]) -> None:
        if sources and isinstance(batch.sources, pl.DataFrame) and "sensor" in batch.sources.columns:
            own = batch.sources.group_by("source").agg(pl.col("sensor").drop_nulls().unique().sort())
            for name, sensors in own.iter_rows():
                self._add("sensors", [name], sensors)
        elif batch.frame.height:
            self._add("sensors", sources, [name for name in batch.frame.columns if name not in KEYS])
        if batch.ignored:
            self._add("ignored", sources, list(batch.ignored))
        for source, units in batch.units.items():
            self._add("units", [source] if source else sources, units)

    def _add(self, name: str, sources: list[str], more: list[Any]) -> None:
        # Arrow cannot name a column so.
        if name == "sensors" and sources and (odd := [sensor for sensor in more if "\0" in sensor]):
            raise InputError(f"{sources[0]}: the sensor name {odd[0]!r} holds a NUL character. Rename it.")
        lists, joined = self._lists[name], {}
        for text in {lists.get(source, "[]") for source in sources}:
            joined[text] = json.dumps(list(dict.fromkeys(_items(text) + more)), ensure_ascii=False)
        lists |= {source: joined[lists.get(source, "[]")] for source in sources}

    def columns(self, sources: list[str]) -> dict[str, list[str]]:
        return {name: [own.get(source, "[]") for source in sources] for name, own in self._lists.items()}

    def first_seen(self, name: str, sources: list[str]) -> dict[Any, str]:
        """Return the items of one kind of list, in the order in which they come, each with its source."""
        firsts: dict[str, str] = {}
        for source in sources:
            firsts.setdefault(self._lists[name].get(source, "[]"), source)
        found: dict[Any, str] = {}
        for text, source in firsts.items():
            for item in _items(text):
                found.setdefault(item, source)
        return found

    def refuse_mixed_units(self, sources: list[str]) -> None:
        """A change of unit would pass for a change in the part."""
        found: dict[str, dict[str, str]] = collections.defaultdict(dict)
        for (sensor, unit), source in self.first_seen("units", sources).items():
            own = found[sensor_key(sensor)]
            own.setdefault(unit_key(unit), f"{unit!r} in {source}")
            if len(own) > 1:
                raise InputError(
                    f"The sensor {sensor!r} has two units: {' and '.join(own.values())}. Nothing is "
                    "converted, so export it in one. If they are one unit, spelled in two ways, list the "
                    "column of units in sensors.ignore."
                )


def _items(text: str) -> list[Any]:
    return [tuple(item) if isinstance(item, list) else item for item in json.loads(text)]

"""What the stages from ``train`` on each load."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import polars as pl

from onwing.evaluation.dataset import Dataset
from onwing.features.catalog import Feature, from_table
from onwing.parallel import cores
from onwing.parts.sensors import View
from onwing.sources.names import named_sensors
from onwing.sources.validity import units_in_use
from onwing.stages.work import Work
from onwing.store.columns import ColumnFile
from onwing.wear.history import History

# The features stay in memory if they take at most this share of `compute.memory_gb`.
_HELD_SHARE = 0.1
# What fitting one fold takes at most.
_FOLD_BYTES, _FOLD_BYTES_A_ROW = 200e6, 2000
# The last features that were loaded, by their shards. Every system and stage of a run shares them.
_loaded: dict[tuple[Path, ...], ColumnFile] = {}
_loading = threading.Lock()


def load_history(work: Work, held_out: bool | None = None) -> History:
    """``held_out`` keeps only a benchmark's test aircraft, or only the others."""
    aircraft = work.read("aircraft").filter(held_out is None or pl.col("held_out") == held_out)
    flights = work.read("flights").join(aircraft, on="aircraft_id", how="semi")
    catalog, points = from_table(work.read("feature_catalog")), work.read("operating_points")
    return History.of(work.system, catalog, _features(work, catalog), flights, points, _view(work))


def load_dataset(work: Work) -> Dataset:
    view, named = _view(work), _sensors(work, "conditions", work.settings.sensors.conditions)
    conditions = list(dict.fromkeys(name for sensor in named for name in view.names(sensor)))
    history, cap = load_history(work, held_out=False), work.settings.labels.life_cap
    data = Dataset.of(history, work.read("labels"), work.read("life_labels"), conditions, cap)
    room = work.room_for(_FOLD_BYTES + _FOLD_BYTES_A_ROW * len(history))
    return replace(data, at_once=room if room < cores() else None)


def load_units(work: Work) -> dict[str, str]:
    view, units = _view(work), units_in_use(work.settings.sensors)
    given = zip(_sensors(work, "units", units), units.values(), strict=True)
    return {name: unit for sensor, unit in given for name in view.names(sensor)}


def _features(work: Work, catalog: list[Feature]) -> ColumnFile:
    files = tuple(
        work.path(table, s) for table in ("features", "feature_catalog") for s in work.shards(table)
    )
    with _loading:
        if files not in _loaded:
            _loaded.clear()
            names, most = [f.feature for f in catalog], _HELD_SHARE * 1e9 * work.settings.compute.memory_gb
            _loaded[files] = ColumnFile(work, "features", "flight_id", names, int(most))
        return _loaded[files]


def _view(work: Work) -> View:
    positions = work.read("systems").filter(system=work.system)["position"].to_list()
    if not (system := work.settings.systems.get(work.system)):
        return View(positions)
    conditions = _sensors(work, "conditions", work.settings.sensors.conditions)
    return View.of(work.system, system, positions, work.read("input_sensors")["sensor"].to_list(), conditions)


def _sensors(work: Work, key: str, names: Iterable[str]) -> list[str]:
    return named_sensors(f"sensors.{key}", names, work.read("input_sensors")["sensor"])

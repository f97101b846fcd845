"""What keeps memory and time in bounds on large fleets, at sizes made small."""

import numpy as np
import polars as pl
import pytest
from made_up import ageing

from onwing.evaluation.fitting import Fold
from onwing.settings import Training
from onwing.store import columns
from onwing.store.slot import Slot
from onwing.store.snapshot import Draft
from onwing.wear import values


@pytest.mark.parametrize("most_bytes", [0, 10**6])
def test_columns_come_back_whole_from_shards_that_each_lack_some(tmp_path, monkeypatch, most_bytes):
    monkeypatch.setattr(columns, "_BATCH_VALUES", 9)
    slot = Slot(tmp_path, "features")
    slot.folder.mkdir()
    draft = Draft(slot, ["features"], "")
    for shard in (
        {"flight_id": ["a", "b"], "x 1": [1.0, None], "^y.*$": [1e9 + 0.1, 4.0]},
        {"flight_id": ["c"], "^y.*$": [5.0]},
        {"flight_id": ["d", "e"], "z 1": [6.0, 7.0], "x 1": [8.0, 9.0]},
    ):
        draft.add("features", pl.DataFrame({"aircraft_id": "A"} | shard))

    found = columns.ColumnFile(draft, "features", "flight_id", ["z 1", "x 1", "^y.*$"], most_bytes)

    assert found["flight_id"].to_list() == list("abcde")
    assert found["x 1"].fill_nan(None).to_list() == [1, None, None, 8, 9]
    assert found["^y.*$"].fill_nan(None).to_list() == [1e9 + 0.1, 4, 5, None, None]
    assert found["z 1"].fill_nan(None).to_list() == [None, None, None, 6, 7]


def test_sensors_searched_a_few_at_a_time_give_the_same_inputs(monkeypatch):
    data = ageing(0, aircraft=12, regimes=3)
    rows, settings = np.arange(len(data.groups)), Training(max_inputs=2)
    whole = Fold(data, rows, settings).task(20)
    monkeypatch.setattr(values, "_WHOLE", 0)
    monkeypatch.setattr(values, "_CHUNK", 2 * len(data.history))
    apart = Fold(data, rows, settings).task(20)

    assert apart.names == whole.names and "rough scatter departure over last 5 flights" in whole.names
    np.testing.assert_allclose(apart.sample.X, whole.sample.X, rtol=1e-6, atol=1e-9)

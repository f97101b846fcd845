"""What keeps memory and time in bounds on large fleets, at sizes made small."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from made_up import ageing, made_up, matrix, with_matrix

from onwing.evaluation import large
from onwing.evaluation.fitting import Fold
from onwing.evaluation.folds import assign_folds, cross_validate, fits_of
from onwing.evaluation.targets import Failures
from onwing.settings import Training
from onwing.store import columns
from onwing.store.slot import Slot
from onwing.store.snapshot import Draft
from onwing.study.protocols import splits
from onwing.wear import history, values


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


@pytest.fixture
def plenty(monkeypatch):
    """A fleet of 16 aircraft and 32 failures, which is just enough to be halved."""
    for name, value in {"ENOUGH_FAILURES": 16, "ENOUGH_AIRCRAFT": 8, "COUNT_ROWS": 600}.items():
        monkeypatch.setattr(large, name, value)
    return ageing(0, aircraft=16)


def test_thinned_rows_keep_the_rate_and_every_row_before_a_rare_failure(plenty, monkeypatch):
    monkeypatch.setattr(history, "LONG_ROWS", 0)
    rows, failing = np.arange(len(plenty.groups)), plenty.groups <= 3
    rare = replace(plenty, y={20: plenty.y[20] * failing}, failed=plenty.failed & failing)
    for data, most in ((plenty, 600), (rare, 2400)):
        kept, weight = large.counted_rows(data, rows, 20)
        assert len(np.unique(kept)) == most
        assert np.average(data.y[20][kept], weights=weight) == pytest.approx(data.y[20].mean(), rel=0.05)
    assert np.array_equal(weight[rare.y[20][kept] > 0], np.ones(3 * 2 * 20))


def test_an_input_that_announces_rare_failures_is_chosen_though_an_even_sample_misses_them(monkeypatch):
    monkeypatch.setattr(large, "SCREENING_ROWS", 1000)
    rng, rows = np.random.default_rng(0), np.arange(24_000)
    failed = rows % 2000 == 1999
    y = 1.0 * ((rows % 2000 > 1993) & ~failed)
    sensors = {f"idle {n}": rng.normal(size=len(y)) for n in range(6)} | {"alarm": y}
    data = made_up(sensors, y, 2000, failed=failed)

    fold = Fold(data, np.arange(len(data.groups)), Training(max_inputs=1))

    assert fold.screened(20) == ["alarm mean in flight"]


def test_a_fold_is_calibrated_on_more_rows_where_failures_are_rare(plenty):
    rows = np.arange(len(plenty.groups))
    common, rare = (replace(plenty, y={20: 1.0 * (rows % 160 < count)}) for count in (100, 25))
    assert len(large.calibrating(common, rows)) == 600
    assert rare.y[20][large.calibrating(rare, rows)].sum() == pytest.approx(300, rel=0.05)


def test_the_study_has_the_halves_of_the_scores_that_it_is_exported_with(plenty):
    found, folds = list(splits(plenty, Training(), 1, None)), assign_folds(plenty, Training(), repeat=1)
    assert [split.protocol for split in found] == ["by_aircraft"] * 2 + ["random_rows"] * 2
    assert np.array_equal(found[0].test, np.flatnonzero(folds % 2 == 0))
    assert np.array_equal(found[2].train, found[3].test)


def test_only_a_fleet_with_enough_in_each_half_is_halved(plenty):
    assert (fits_of(plenty, Training()), fits_of(plenty, Training(folds=3))) == (2, 3)
    assert fits_of(replace(plenty, serials=plenty.history.life[plenty.places] + 1), Training()) == 2
    moving = replace(plenty, serials=plenty.history.life[plenty.places] % 31 + 1)
    fewer = replace(plenty, failed=plenty.failed & (plenty.groups > 1))
    assert fits_of(moving, Training()) == fits_of(fewer, Training()) == 10


def test_in_halves_no_model_or_calibration_sees_the_fold_that_it_estimates(plenty):
    folds = assign_folds(plenty, Training(), repeat=1)
    watched, X = plenty.groups == plenty.groups[folds == 0][0], matrix(plenty.history)
    X[plenty.places[(folds == 0) & ~watched]] *= 50
    y = np.where(folds == 0, 7 - plenty.y[20], plenty.y[20])
    changed = replace(plenty, history=with_matrix(plenty.history, X), y={20: y}, at_once=1)
    before, after = (
        cross_validate(data, [Failures(20)], folds, Training()).estimates[Failures(20)]["ingpret_boost"]
        for data in (plenty, changed)
    )
    assert np.array_equal(before[:, watched], after[:, watched])
    assert not np.array_equal(before[:, folds == 1], after[:, folds == 1])
    assert np.corrcoef(before[0], plenty.y[20])[0, 1] > 0.7

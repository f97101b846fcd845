import h5py
import numpy as np
import pytest
from commands import onwing

from onwing.settings import load_settings
from onwing.simulate.ncmapss import EngineSimulation, plan_engines, simulate_ncmapss
from onwing.simulate.turbofan import sound_sensors, wear


def written(path, seed=0):
    simulate_ncmapss(path, EngineSimulation(3, 20, 6000, seed))
    with h5py.File(path) as file:
        return {name: dataset[()] for name, dataset in file.items()}


def test_the_default_has_the_size_of_ds02():
    splits = plan_engines(EngineSimulation())
    assert [(e.unit, len(e.seconds)) for e in splits["test"]] == [(11, 59), (14, 76), (15, 67)]
    assert sum(e.seconds.sum() for e in splits["dev"] + splits["test"]) == 5_263_447 + 1_253_743


def test_the_layout_is_nasas_and_follows_the_seed(tmp_path):
    file = written(tmp_path / "a.h5")
    assert len(file) == 17 and len(file["Y_dev"]) + len(file["Y_test"]) == 6000
    assert [file[f"{g}_dev"].shape[1] for g in ("W", "X_s", "X_v", "T", "A", "Y")] == [4, 14, 14, 10, 4, 1]
    cycle, healthy = file["A_test"][:, 1], file["A_test"][:, 3]
    assert np.array_equal(file["Y_test"].ravel(), cycle.max() - cycle)
    assert healthy[0] == 1 and np.abs(np.diff(healthy)).sum() == 1
    again, other = written(tmp_path / "a.h5"), written(tmp_path / "b.h5", seed=1)
    assert all(np.array_equal(file[name], again[name]) for name in file)
    assert not np.array_equal(file["X_s_dev"][:9], other["X_s_dev"][:9])


def test_wear_is_slight_and_then_exponential():
    # At a pace of ln 9, halfway from the onset is (3 - 1) / (9 - 1) of the way.
    found = [wear(cycle, 20, 100, np.log(9)) for cycle in (20, 60, 100)]
    assert found == pytest.approx([0.01, 0.03 + 0.95 / 4, 1])


@pytest.mark.parametrize("seed", range(3))
def test_conditions_move_a_sensor_far_more_than_wear(tmp_path, seed):
    file = written(tmp_path / "a.h5", seed)
    column, left = list(file["X_s_var"]).index(b"T50"), file["Y_test"].ravel()
    sound = sound_sensors(file["W_test"])[:, column]
    worn = file["X_s_test"][:, column] / sound - 1
    assert abs(worn[left == left.max()].mean()) < 0.003
    assert 0.014 < worn[left == 0].mean() < 0.022
    assert np.ptp(sound) / sound.mean() > 0.15
    altitude = file["W_test"][left == 0, 0]
    assert altitude[0] == altitude[-1] == 10_000 and altitude[len(altitude) // 2] == altitude.max()


def test_init_marks_a_simulated_file(tmp_path):
    onwing("simulate", tmp_path / "a.h5", "--aircraft", 3, "--flights", 5, "--rows", 300)
    assert "simulated by onwing" in onwing("init", tmp_path / "a.h5", tmp_path).output
    settings = load_settings(tmp_path)
    assert (settings.name, settings.simulated) == ("a (simulated by onwing)", True)


def test_another_file_is_never_overwritten(tmp_path):
    with h5py.File(tmp_path / "nasa.h5", "w") as file:
        file["W_dev"] = [1]
    before = (tmp_path / "nasa.h5").read_bytes()
    assert "not an earlier simulation" in onwing("simulate", tmp_path / "nasa.h5", code=1).output
    assert (tmp_path / "nasa.h5").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "option", "code", "message"),
    [
        ("a.h5", "--sensors", 2, "--sensors is not for"),
        ("a.h5", "--rows", 1, "from 5 seconds to a day"),
        ("folder", "--rows", 2, "--rows is only for"),
    ],
)
def test_sizes_that_do_not_apply_are_refused(tmp_path, name, option, code, message):
    assert message in onwing("simulate", tmp_path / name, option, 100, code=code).output
    assert not any(tmp_path.iterdir())

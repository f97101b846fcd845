"""What fuzzing has found: odd and damaged input, each with the result or the message that it should give."""

import io
import zipfile
from decimal import Decimal

import h5py
import pyarrow as pa
import pyarrow.parquet
import pytest
from input_files import FLIGHTS, batches, read, write, write_tables
from test_input_workbooks import FAILURE, HEADER, book
from test_ncmapss import write as write_ncmapss

from onwing.discovery import folders, init_fleet
from onwing.errors import InputError, SettingsError
from onwing.settings import load_settings
from onwing.sources.base import joined

NOON = pa.array([1_767_614_400_000] * 2, pa.timestamp("ms"))
NOT_UTF8 = pa.array([b"A", b"\xff"])


def parquet(folder, **columns):
    path = folder / "readings.parquet"
    folder.mkdir(exist_ok=True)
    pyarrow.parquet.write_table(pa.table({"aircraft_id": ["A", "A"], "time": NOON} | columns), path)
    return path


@pytest.mark.parametrize(
    "beyond",
    [
        pa.array([1_767_614_400_000, 2**63 - 1], pa.timestamp("ms", "Mars/Base")),
        pa.array([1_767_614_400_000_000, -(2**63) + 1], pa.timestamp("us")),
        pa.array([20_000, 2**31 - 1], pa.date32()),
        pa.array(["2026-01-05T12:00:00Z", "0001-01-01T00:00:00+14:00"]),
        pa.array(["2026-01-05", "0000-01-01"]),
    ],
)
def test_a_time_beyond_any_calendar_is_rejected(tmp_path, beyond):
    batch = joined(batches(parquet(tmp_path, time=beyond, egt=[1.0, 2.0]), "readings"))
    assert (batch.frame["egt"].to_list(), batch.rejects["row"].to_list()) == ([1.0], [2])


def test_wide_decimals_are_numbers(tmp_path):
    path = parquet(tmp_path, egt=pa.array([Decimal("1.25"), None], pa.decimal256(70, 2)))
    assert joined(batches(path, "readings")).frame["egt"].to_list() == [1.25, None]


def test_text_that_is_not_utf8_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"readings.parquet cannot be read: .*UTF8"):
        batches(parquet(tmp_path, aircraft_id=NOT_UTF8.view(pa.string())), "readings")


def test_rows_that_arrow_passes_over_are_missed(tmp_path):
    path = parquet(tmp_path, egt=[1.0, 2.0])
    page = pyarrow.parquet.read_metadata(path).row_group(0).column(0).data_page_offset
    content = bytearray(path.read_bytes())
    # A page's header starts with its type, and that of an index is skipped.
    content[page + 1] = 2
    with pytest.raises(InputError, match="it is damaged: it should have 2 rows, and has 0"):
        batches(write(path, bytes(content)), "readings")


def test_init_ignores_columns_of_types_that_are_no_text(tmp_path):
    odd = {"blob": NOT_UTF8, "lag": pa.array([1, 2**62], pa.duration("ms")), "^list$": pa.array([[1], None])}
    parquet(write_tables(tmp_path / "input", readings=None), egt=[1.0, 2.0], **odd)
    findings = init_fleet(tmp_path / "input", tmp_path)
    assert (findings.required, findings.ignore) == (["egt"], list(odd))


@pytest.mark.parametrize("name", ["^[$", "^e.*$"])
def test_a_column_may_be_named_like_a_pattern(tmp_path, name):
    batch = read(tmp_path, "readings", f"aircraft_id,time,{name}\nA,2026-01-05,x1\nA,2026-01-06,2\n")
    assert (batch.frame[name][1], batch.rejects.rows()) == (2, [(2, f"{name} 'x1' is not a number")])
    assert read(tmp_path, "aircraft", f"aircraft_id,{name}\nA,1\n").frame.row(0) == ("A", 1)
    source = write_tables(tmp_path / "input", failures=f"aircraft_id,system,{name}\nA,pump,15/01/2026\n")
    assert init_fleet(source, tmp_path).tables.chosen["failures"].columns["time"] == name


def test_a_number_too_large_for_its_format_names_its_sheet(tmp_path):
    with pytest.raises(InputError, match=r"t.xlsx cannot be read: its sheet 'Jan' has a number too large"):
        batches(book(tmp_path, Jan=[HEADER, ["A", "pump", (1e20, "[h]:mm")]]), "failures")


def test_damage_that_only_the_reader_of_formats_meets_is_named(tmp_path):
    path = book(tmp_path, Jan=[HEADER, [(7, "00000"), *FAILURE[1:]]])
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b' s="1"', b' s="99"'))
    with pytest.raises(InputError, match=r"t.xlsx cannot be read: it is damaged"):
        batches(path, "failures")


@pytest.mark.parametrize("names", [h5py.Empty("S4"), h5py.SoftLink("/W_var")])
def test_an_hdf5_dataset_that_holds_nothing_is_named(tmp_path, names):
    with pytest.raises(InputError, match=r"DS.h5 cannot be read: it is damaged"):
        init_fleet(write_ncmapss(tmp_path, W_var=names), tmp_path)


def test_init_looks_into_the_likeliest_files_of_a_crowded_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MOST_FILES", 5)
    for letter in "abcdefg":
        write(tmp_path / "input" / f"{letter}.csv", FLIGHTS.replace("start", "other"))
    findings = init_fleet(write_tables(tmp_path / "input"), tmp_path)
    assert list(findings.tables.chosen) == ["flights", "readings", "failures"]
    assert any(note.startswith("5 files in") and "not looked at" in note for note in findings.notes)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("[" * 5000, "is not TOML"),
        ("9" * 5000, "is not TOML"),
        ("0x" + "f" * 5000, "source.readings.path: it should be a valid string"),
        ('"~\\u0000"', "source.readings.path: no file can"),
        (f'"{"y" * 300}"', "source.readings.path: no file can"),
        (f'"r"\n[features]\nmax_codes = {2**64}', "features.max_codes: .* should be less than"),
    ],
    ids=["brackets", "digits", "hexadecimal", "NUL", "long name", "65 bits"],
)
def test_settings_that_python_or_the_system_cannot_hold_are_refused(tmp_path, value, message):
    write(tmp_path / "fleet.toml", f"[source.readings]\npath = {value}")
    with pytest.raises(SettingsError, match=f"fleet.toml.* {message}"):
        load_settings(tmp_path)

"""One file at a time: its layout, its columns and its rejects."""

import csv
import io
import random
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from input_files import read, utc, write
from polars.testing import assert_frame_equal

from onwing.errors import InputError, SettingsError
from onwing.sources import delimited
from onwing.sources.files import read_cells
from onwing.sources.paths import list_files

CLEAN = "aircraft_id,time,EGT °C,oil\nZoë,2026-01-05 08:00,612.5,-2\nB,2026-01-14 22:10,1615.25,\n"
ROWS = [("Zoë", utc(2026, 1, 5, 8), 612.5, -2), ("B", utc(2026, 1, 14, 22, 10), 1615.25, None)]
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
SAVED = {
    "clean": CLEAN,
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title": 'sep=,\n"Engine log,\nJanuary"\n\nExported:,today\n' + CLEAN,
    "empty rows": HEADER + "\n" + FIRST + ",,,\n  \n" + SECOND + "\n\n",
    "separator at the end": CLEAN.replace("\n", ",\n"),
    "header in words": CLEAN.replace("aircraft_id,time", " Aircraft ID ,TIME"),
    "header wrapped in its cell": CLEAN.replace("EGT °C", '"EGT\n°C"'),
    "header repeated": HEADER + FIRST + HEADER + SECOND,
    "row numbers": f",{HEADER}0,{FIRST}1,{SECOND}",
    "id columns": f"flight_id,{HEADER}7,{FIRST}8,{SECOND}",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_reads_the_same(tmp_path, way):
    batch = read(tmp_path, "readings", SAVED[way])
    assert batch.frame.columns == ["aircraft_id", "time", "EGT °C", "oil"]
    assert (batch.frame.rows(), batch.rows, batch.rejects.height) == (ROWS, 2, 0)


def test_short_utf_8_is_not_taken_for_windows_1252(tmp_path):
    assert read(tmp_path, "failures", "aircraft_id,system,time\nA,№5,2026-01-05\n").frame["system"][0] == "№5"


@pytest.mark.parametrize("seed", range(8))
def test_text_that_the_csv_module_writes_comes_back(tmp_path, seed):
    rng = random.Random(seed)
    letters = 'xé°µ漢 ,;|"'
    reasons = [f"a{''.join(rng.choices(letters, k=rng.randrange(9)))}z" for _ in range(rng.randint(1, 30))]
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=",;\t|"[seed % 4], quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    )
    writer.writerow(["aircraft_id", "system", "time", "reason"])
    writer.writerows(["A", "pump", "2026-01-05", reason] for reason in reasons)
    assert read(tmp_path, "removals", text.getvalue()).frame["reason"].to_list() == reasons


def test_every_row_is_kept_or_rejected_under_its_own_number_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BATCH_VALUES", 300)
    rng = random.Random(0)
    kinds = dict(
        enumerate(rng.choices(["good", "empty", "short", "long", "time"], [9, 1, 1, 1, 1], k=400), 3)
    )
    lines = {"good": "A,2026-01-05,{}", "empty": "", "short": "A,2026", "long": "A,1,2,3", "time": "A,soon,1"}
    text = "Log\naircraft_id,time,line\n" + "".join(lines[kind].format(n) + "\n" for n, kind in kinds.items())
    batch = read(tmp_path, "readings", text)
    good = [n for n, kind in kinds.items() if kind == "good"]
    assert batch.frame["line"].to_list() == batch.numbers.to_list() == good
    assert sorted(batch.rejects["row"]) == [n for n, kind in kinds.items() if kind not in ("good", "empty")]
    assert batch.rows == len(good) + batch.rejects.height


def test_an_unreadable_value_leaves_the_rest_of_its_row(tmp_path):
    batch = read(tmp_path, "readings", CLEAN.replace("612.5", "#DIV/0!"))
    assert batch.frame["EGT °C"].is_nan().to_list() == [True, False]
    assert batch.frame["oil"][0] == -2
    assert batch.rejects.rows() == [(2, "EGT °C '#DIV/0!' is not a number")]


def test_a_record_may_leave_off_its_last_cells_and_is_still_evidence(tmp_path):
    text = "aircraft_id,system,time,reason\nA,pump,01/02/2026,worn\nA,pump,13/02/2026\n"
    frame = read(tmp_path, "removals", text).frame
    assert frame.select("time", "reason").rows() == [(utc(2026, 2, 1), "worn"), (utc(2026, 2, 13), None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("\n\n", "it is empty"),
        (bytes(range(256)) * 4, "not text"),
        (CLEAN.replace("time", "when"), r"no column 'time'.*\[source.readings\]"),
        ("title\n" * 100 + CLEAN, "first 100 rows"),
        (CLEAN.replace("oil", "egt_°c"), "two columns named"),
        (CLEAN.replace("-2", '"-2') + SECOND, "row 2 opens a quote"),
        (CLEAN + "aircraft_id,time,oil,EGT °C\n" + FIRST, "row 4 is a second header"),
        (CLEAN + "time,aircraft_id,a,b\n" + FIRST, "row 4 is a second header"),
        (
            "aircraft_id,time," + ",".join(f"s{i}" for i in range(9_999)),
            "more than the limit of 10,000 columns",
        ),
        (pl.DataFrame({"aircraft_id": [["A"]], "time": ["2026-01-05"]}), "cannot be read"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(tmp_path, "readings", content)
    assert str(tmp_path) in str(error.value)


def test_columns_are_mapped_and_a_displaced_one_is_not_used(tmp_path):
    text = "Tail,time,stamp,egt\nA,17,2026-01-05,600\n"
    frame = read(tmp_path, "readings", text, {"aircraft_id": "tail", "time": "stamp"}).frame
    assert frame.rows() == [("A", utc(2026, 1, 5), 600)]
    with pytest.raises(SettingsError, match="has 'tail'; use 'aircraft_id', 'time'"):
        read(tmp_path, "readings", text, {"tail": "aircraft_id"})
    with pytest.raises(SettingsError, match="two meanings"):
        read(tmp_path, "readings", text, {"aircraft_id": "time"})


def test_a_position_is_the_same_after_a_spreadsheet_or_a_data_frame(tmp_path):
    rows = "".join(
        f"A,pump,2026-01-05,{cell}\n" for cell in ("1.00E+00", "1.0", "10", "1.5", "L", "n/a", "nan")
    )
    positions = read(tmp_path, "failures", "aircraft_id,system,time,position\n" + rows).frame["position"]
    assert positions.fill_null("").to_list() == ["1", "1", "10", "1.5", "L", "", ""]


def test_a_spreadsheet_error_is_no_name(tmp_path):
    batch = read(tmp_path, "failures", "aircraft_id,system,time\nA,#REF!,2026-01-05\nNA,None,2026-01-05\n")
    assert batch.rejects.rows() == [(2, "system '#REF!' cannot be read")]
    assert batch.frame.select("aircraft_id", "system").rows() == [("NA", "None")]


def test_attributes_are_numbers_or_text_and_never_ids_or_dates(tmp_path, caplog):
    text = (
        "aircraft_id,model,weight,etops,msn,built\nA,737,42.5,TRUE,1,3/4/2009\nB,A320,n/a,false,2,\nC,737\n"
    )
    assert read(tmp_path, "aircraft", text).frame.to_dict(as_series=False) == {
        "aircraft_id": ["A", "B", "C"],
        "attribute:model": ["737", "A320", "737"],
        "attribute:weight": [42.5, None, None],
        "attribute:etops": [1, 0, None],
    }
    assert caplog.messages == ["The aircraft's column 'model' is read as text, because of 'A320'."]


def test_a_spreadsheet_error_does_not_turn_a_numeric_attribute_into_text(tmp_path):
    batch = read(tmp_path, "aircraft", "aircraft_id,weight\nA,42.5\nB,#DIV/0!\n")
    assert batch.frame.rows() == [("A", 42.5)]
    assert batch.rejects.rows() == [(3, "weight '#DIV/0!' cannot be read")]


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("ids", [pl.Int32, pl.Float64, pl.String, pl.Categorical])
def test_parquets_types_give_what_csv_gives(tmp_path, ids, zone):
    text = "aircraft_id,time,*,^n$,valve,price\n7,2026-01-05T08:00:00Z,1.5,3,True,0.25\n"
    time = pl.Series([utc(2026, 1, 5, 8)]).dt.cast_time_unit("ns")
    frame = pl.DataFrame(
        {
            "aircraft_id": pl.Series(["7"]).cast(ids),
            "time": time.dt.convert_time_zone(zone) if zone else time.dt.replace_time_zone(None),
            "*": [1.5],
            "^n$": pl.Series([3], dtype=pl.UInt8),
            "valve": [True],
            "price": [Decimal("0.25")],
        }
    )
    found, wanted = read(tmp_path, "readings", frame).frame, read(tmp_path, "readings", text).frame
    assert found.rows() == [("7", utc(2026, 1, 5, 8), 1.5, 3, 1, 0.25)]
    assert (found.schema, found.rows()) == (wanted.schema, wanted.rows())


def test_parquet_times_without_a_zone_are_in_the_fleets(tmp_path):
    text = "aircraft_id,time,egt\nA,2026-07-05 08:00:00,1\n"
    frames = [
        read(tmp_path, "readings", content, timezone="Europe/Paris").frame
        for content in (text, pl.read_csv(text.encode(), try_parse_dates=True))
    ]
    assert_frame_equal(*frames)
    assert frames[0]["time"][0] == utc(2026, 7, 5, 6)


def test_parquet_times_may_have_a_fixed_offset(tmp_path):
    times = pa.array([utc(2026, 1, 5, 8)], pa.timestamp("ms", "+05:30"))
    pyarrow.parquet.write_table(pa.table({"time": times}), tmp_path / "t.parquet")
    (batch,) = read_cells(tmp_path / "t.parquet", {"time": "time"}, {}, "readings")
    assert batch.frame.rows() == [(utc(2026, 1, 5, 8),)]


def test_a_folder_is_read_through_subfolders_and_links(tmp_path):
    folder = tmp_path / "readings"
    for name in ("a.CSV", "2026/b.parquet", ".hidden/c.csv", "~$a.csv", "notes.md", "../elsewhere/d.csv"):
        write(folder / name, "")
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (folder / "loop").symlink_to(folder)
    found = [path.relative_to(folder).as_posix() for path in list_files(folder)]
    assert found == ["2026/b.parquet", "a.CSV", "linked/d.csv"]


def test_data_in_a_folder_is_not_passed_over_in_silence(tmp_path):
    write(tmp_path / "a.csv", CLEAN)
    packed = write(tmp_path / "b.csv.zip", "")
    with pytest.raises(InputError, match=r"b\.csv\.zip is not CSV, Parquet or xlsx"):
        list_files(tmp_path)
    packed.unlink()
    (tmp_path / "share").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match="share is a link to nothing"):
        list_files(tmp_path)

"""Exports, and names that must stay text wherever they go."""

import csv
import io

import openpyxl
import polars as pl
import pytest
from hand_made import Log, at

from onwing import export, sql
from onwing.errors import OnwingError, StoreError
from onwing.export import export_file, write_csv

SYSTEMS = ["../x", "A/C bleed", "A_C bleed", "05", "x'; SELECT 1 FROM rules --", "*", "nul\0", "é" * 300]
SENSORS = [
    "*",
    "^e.*$",
    'a"b',
    "x'); --",
    "../egt",
    "count:x",
    "0",
    "system",
    "sensor",
    "=1+1",
    r"\1",
]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "{=A1}", "=a\nb"]
IDS = ["00123", "1E5", "41_10_1", "-5", "mailto:a", "<r>a & b</r>", "_x0041_", 'a,"b"', *FORMULAS]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    log = Log()
    for aircraft in IDS:
        log.flight(aircraft, 0, 1.5, **{name: [n, n + 2] for n, name in enumerate(SENSORS)})
        log.flight(aircraft, 2, 3).flight(aircraft, 4, 24).message(aircraft, 1, "^c'.*$")
        log.rows["aircraft"].append({"aircraft_id": aircraft, "*": "it's"})
    for system in SYSTEMS:
        log.failure(IDS[0], 2.5, system, position="'*")
    folder = tmp_path_factory.mktemp("odd") / "it's [a] *fleet? a=b"
    return log.run(folder, "moments", "features", "labels", moments={"resolutions": [], "trailing": []})


def as_csv(fleet, table, system=None):
    file = io.BytesIO()
    write_csv(fleet, table, file, system)
    return list(csv.DictReader(io.StringIO(file.getvalue().decode(), newline="")))


def test_system_names_never_become_paths_or_sql(fleet):
    assert fleet.systems() == sorted(SYSTEMS)
    assert list(fleet.folder.parent.iterdir()) == [fleet.folder]
    folders = {fleet.slot("labels", system).folder.resolve() for system in SYSTEMS}
    assert folders == set((fleet.folder / "store/systems").resolve().glob("*/labels"))
    assert len(folders) == len(SYSTEMS)
    for system in SYSTEMS:
        assert fleet.table("labels", system).filter(failures=1, horizon=20)["system"].to_list() == [system]


def test_sensor_names_never_become_patterns_or_sql(fleet, tmp_path):
    features = fleet.table("features")
    assert [features[f"{name} mean in flight"][0] for name in SENSORS] == list(range(1, len(SENSORS) + 1))
    assert features["code ^c'.*$ count in flight"][0] == features["aircraft * is it's"][0] == 1
    export_file(fleet, "moments", tmp_path / "moments.parquet")
    rows = pl.read_parquet(tmp_path / "moments.parquet").filter(aircraft_id="1E5")
    assert sorted(rows.select("sensor", "count", "mean", "variance").rows()) == sorted(
        (name, 2, n + 1, 2) for n, name in enumerate(SENSORS)
    )


@pytest.mark.parametrize("table", ["flights", "readings", "features", "labels", "removals"])
def test_every_format_holds_the_whole_table(fleet, tmp_path, table):
    stored = fleet.table(table)
    for suffix in ("parquet", "csv", "XLSX"):
        export_file(fleet, table, tmp_path / f"out.{suffix}")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(stored)
    assert pl.read_csv(tmp_path / "out.csv", infer_schema=False).shape == stored.shape
    header, *rows = openpyxl.load_workbook(tmp_path / "out.XLSX").active.values
    assert (list(header), len(rows)) == (stored.columns, stored.height)


def test_csv_keeps_ids_and_disarms_formulas(fleet):
    rows = as_csv(fleet, "flights")
    escaped = set(FORMULAS) - {"{=A1}"}
    assert {row["aircraft_id"] for row in rows} == {f"'{name}" if name in escaped else name for name in IDS}
    assert (rows[0]["end"], rows[0]["usage"]) == ("2026-03-01T01:30:00Z", "1.5")
    assert "'=1+1 mean in flight" in as_csv(fleet, "features")[0]


def test_xlsx_keeps_text_as_text(fleet, tmp_path):
    export_file(fleet, "flights", tmp_path / "out.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(min_row=2))
    assert {(row[0].data_type, row[0].hyperlink) for row in rows} == {("s", None)}
    assert {openpyxl.utils.escape.unescape(row[0].value) for row in rows} == set(IDS)
    assert (rows[0][3].value, rows[0][4].value) == (at(1.5).replace(tzinfo=None), 1.5)


@pytest.mark.parametrize("table", ["labels", "failures"])
def test_one_system_can_be_asked_for_in_any_case(fleet, table):
    assert {row["system"] for row in as_csv(fleet, table, "a/c BLEED")} == {"A/C bleed"}
    assert set(fleet.table(table, " a/c  BLEED")["system"]) == {"A/C bleed"}


def test_asking_for_one_system_keeps_what_belongs_to_all(fleet):
    assert len(as_csv(fleet, "readings", "05")) == 2 * len(IDS)
    assert {row["system"] for row in as_csv(fleet, "feature_catalog", "05")} == {"", "05"}


@pytest.mark.parametrize(
    ("table", "system", "complaint"),
    [
        ("flihgts", None, "Did you mean 'flights'"),
        ("forecast", None, "has not been published yet"),
        ("labels", "pump", "There is no system 'pump'"),
        ("flights", "pump", "There is no system 'pump'"),
    ],
)
def test_what_is_not_there_is_refused_and_an_earlier_export_stays(fleet, tmp_path, table, system, complaint):
    (path := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(StoreError, match=complaint):
        export_file(fleet, table, path, system)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("out.txt", "should end in"), ("no/out.csv", "does not exist"), ("out.xlsx", "too large")],
)
def test_a_file_that_cannot_hold_the_table_is_refused(fleet, tmp_path, monkeypatch, name, complaint):
    monkeypatch.setattr(export, "SHEET_ROWS", fleet.table("flights").height)
    with pytest.raises(OnwingError, match=complaint):
        export_file(fleet, "flights", tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_duckdb_reads_quoted_values_back_exactly():
    numbers = [0.1, -1 / 3, 1e-320, 1e22, 123456789.123456789, float("inf"), float("-inf")]
    values = [*map(sql.text, SYSTEMS + SENSORS), *map(sql.double, numbers)]
    assert list(sql.connect().sql(f"SELECT {', '.join(values)}").fetchall()[0]) == SYSTEMS + SENSORS + numbers

"""The worklist's lines, from hand-made forecasts and from a simulated fleet."""

import re
from dataclasses import replace
from datetime import date, timedelta

import openpyxl
import polars as pl
import pytest
from hand_made import at
from support import configure

from onwing.advice.actions import ACTIONS
from onwing.advice.doubts import doubts
from onwing.advice.drivers import drivers, effects
from onwing.advice.unfamiliar import warnings
from onwing.advice.wording import Wording, _Range
from onwing.alerts.journal import Journal
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.training import Trained
from onwing.features.catalog import Feature
from onwing.fleet import Fleet
from onwing.freshness import warnings_about
from onwing.settings import Settings
from onwing.stages.runner import run_stage
from onwing.stages.scoring import score
from onwing.stages.work import Work
from onwing.store.manifest import Failure
from onwing.tables import TABLES
from onwing.wear.history import History
from onwing.worklist import PART
from onwing.worklist.changes import Known, compared, flight_hashes
from onwing.worklist.lines import dated, system_lines, with_unrepaired
from onwing.worklist.standing import failed_lines, held, of_same_parts, with_open_alerts, with_standing
from onwing.worklist.text import in_short

SETTINGS = Settings(source={"flights": {"path": "f"}, "readings": {"path": "r"}})
POLICY = {"advised": "model", "signal": "remaining", "threshold": 15.0, "inspect_at": 30.0, "watch_at": 50.0}
HEALTHY = {"remaining": 200.0, "lower": 150.0, "upper": 250.0, "chances": (0.0, 0.01), "status": "scored"}


def lines_of(**parts):
    rows = [
        {
            "aircraft_id": name,
            "system": "pump",
            "position": "",
            "reason": None,
            "warning": None,
            "as_of": at(0),
        }
        | HEALTHY
        | own
        for name, own in parts.items()
    ]
    frame = pl.DataFrame(rows, schema_overrides={"reason": pl.String, "warning": pl.String})
    tables = {
        "remaining_life": TABLES["remaining_life"].conform(frame),
        "forecast": frame.with_columns(horizon=[20, 50], probability="chances").explode(
            "horizon", "probability"
        ),
        "evidence": frame.filter(pl.col("status") != "not scored").select(
            *PART, "warning", age=9.0, flown=9.0
        ),
        "policies": pl.DataFrame([POLICY | {"notice": 10.0, "interval": None}]),
    }
    return system_lines(tables, SETTINGS)


def flights_of(**last_days):
    """Each aircraft flies two hours a day for 60 days, and six hours a day for the last 30 of them."""
    return pl.DataFrame(
        {"aircraft_id": name, "flight_id": f"{name}{day}", "start": at(24 * (last + day - 59) - 6)}
        | {"end": at(24 * (last + day - 59)), "usage": 2.0 * min(day + 1, 30) + 6 * max(day - 29, 0)}
        for name, last in last_days.items()
        for day in range(60)
    )


def test_nothing_doubtful_is_ok_and_the_most_urgent_come_first():
    lines = lines_of(
        fine={},
        stale={},
        dead={"status": "check data", "reason": "in the last flight, egt is stuck"},
        wild={"warning": "egt reads 9000"},
        torn={"upper": 45.0, "remaining": 60.0, "lower": 40.0},
        worn={
            "remaining": 12.0,
            "lower": 8.0,
            "upper": 18.0,
            "chances": (0.9, 0.99),
            "warning": "oil is stuck",
        },
        unknown={"status": "not scored", "reason": "too few failures"},
    )
    days = dict.fromkeys(lines["aircraft_id"], 0) | {"stale": -8}

    listed = dated(lines, flights_of(**days), at(12), SETTINGS)

    assert listed.select("aircraft_id", "action", "reason").rows() == [
        ("worn", "replace", "12 hours left; replace at 15 or less; in the last flight, oil is stuck"),
        ("torn", "watch", "the chance and the remaining life disagree"),
        ("dead", "watch", "in the last flight, egt is stuck"),
        ("stale", "watch", "its data is 8.5 days old"),
        ("wild", "watch", "in the last flight, egt reads 9000"),
        ("fine", "ok", "200 hours left; replace at 15 or less"),
        ("unknown", "not scored", "too few failures"),
    ]


def test_the_due_date_follows_the_last_thirty_days_of_use():
    lines = lines_of(A={}).with_columns(due_in=63.0)
    assert dated(lines, flights_of(A=0), at(1), SETTINGS)["due"].item() == date(2026, 3, 1) + timedelta(
        days=10
    )


def test_a_failed_part_is_not_ok_while_it_may_still_be_on():
    # The flight that it failed in, of ten, how many hours ago, and the flight after which it was changed.
    cases = {
        "grounded": (10, 200, None),
        "flying on": (8, 72, None),
        "repaired before": (10, 1, ("removals", 9)),
        "long ago": (8, 73, None),
        "repaired": (10, 1, ("removals", 10)),
        "refitted": (8, 50, ("installations", 9)),
    }
    records = {name: [] for name in ("failures", "removals", "installations")}
    for name, (sequence, hours, changed) in cases.items():
        part = {"aircraft_id": name, "system": "pump", "position": ""}
        records["failures"].append(part | {"sequence": sequence, "time": at(-hours)})
        if changed:
            records[changed[0]].append(part | {"sequence": changed[1]})
    records = {name: pl.DataFrame(rows) for name, rows in records.items()}
    flights = pl.DataFrame({"aircraft_id": list(cases), "sequence": 10})

    lines = with_unrepaired(lines_of(**dict.fromkeys(cases, HEALTHY)), records, flights, at(0), SETTINGS)

    assert dict(lines["aircraft_id", "action"].rows()) == dict(
        zip(cases, ["watch"] * 3 + ["ok"] * 3, strict=True)
    )
    assert lines.filter(action="watch")["reason"].str.contains("no repair on record").all()


def test_only_what_is_new_is_read_again(fleet_copy, monkeypatch):
    fleet, journal = Fleet.open(fleet_copy), Journal(fleet_copy)
    issued, record = fleet.table("past_forecasts"), fleet.table("track_record")
    journal.write("forecasts/2001-01", issued.filter(system="hydraulics").with_columns(system=pl.lit("gone")))
    run_stage(fleet, "worklist")
    assert fleet.table("track_record").filter(pl.col("system") != "gone").equals(record)
    assert fleet.table("track_record").filter(system="gone")["forecasts"].sum() == issued.height / 2

    journal.write("forecasts/2001-01", issued.head(1))
    written, add = [], Work.add
    monkeypatch.setattr(
        Work,
        "add",
        lambda work, name, rows, *rest: written.append((name, rows.height)) or add(work, name, rows, *rest),
    )
    run_stage(replace(fleet, scoring_only=True), "worklist")
    assert [own for own in written if own[0] in ("past_forecasts", "flight_hashes")] == [
        ("past_forecasts", 1),
        ("past_forecasts", 0),
    ]
    assert fleet.table("past_forecasts").height == issued.height + 1
    assert fleet.table("flight_hashes").height == fleet.table("flights").height


def test_a_failed_system_keeps_its_alerts_and_calls_nothing_ok():
    latest = pl.DataFrame({"aircraft_id": list("AB"), "action": ["replace", "ok"], "due": date(2026, 3, 1)})
    parts, latest = (
        f.with_columns(system=pl.lit("pump"), position=pl.lit("")) for f in (latest[:, :1], latest)
    )
    assert failed_lines(parts, latest, "It failed.\nrows").sort("aircraft_id")["action", "reason"].rows() == [
        ("replace", "as last advised; there is no current forecast. It failed."),
        ("not scored", "It failed."),
    ]


def test_no_part_is_due_after_it_will_probably_have_failed():
    worn = {"remaining": 80.0, "lower": 5.0}
    lines = lines_of(A=worn | {"chances": (0.6, 0.7)}, B=worn | {"chances": (0.1, 0.7)}, C={})
    assert lines["action", "due_in"].rows() == [("inspect", 20), ("watch", 50), ("ok", None)]


def test_readings_in_doubt_never_ease_an_alert():
    wild, worn = {"warning": "egt reads 9000"}, {"remaining": 12.0, "lower": 8.0}
    lines = lines_of(eased=wild, sound={}, worse=wild | worn).with_columns(model=pl.lit("m"))
    latest = lines.select(*PART, action=pl.Series(["replace", "replace", "inspect"]), due=date(2026, 2, 1))

    listed = dated(held(lines, latest), flights_of(eased=0, sound=0, worse=0), at(1), SETTINGS)

    assert listed["aircraft_id", "action", "remaining", "due"].rows() == [
        ("worse", "replace", 12, date(2026, 3, 2)),
        ("eased", "replace", None, date(2026, 2, 1)),
        ("sound", "ok", 200, None),
    ]
    assert listed["reason"][1] == "as last advised, since in the last flight, egt reads 9000"


def test_a_line_that_has_eased_says_once_that_its_alert_is_open():
    lines = lines_of(eased={}, closed={}, still={}).with_columns(
        action=pl.Series(["watch", "watch", "replace"]), reason=pl.lit("why")
    )
    alerts = lines.select(*PART, action=pl.lit("replace"), closed_at=pl.Series([None, at(1), None]))
    reasons = with_open_alerts(with_open_alerts(lines, alerts), alerts)["reason"].to_list()
    assert reasons == ["why; an earlier alert to replace it is still open", "why", "why"]


def test_scoring_says_so_when_every_system_waits_for_a_full_run(fleet_copy, finished):
    configure(fleet_copy, costs={"failure": 3, "removal": 1})
    fleet = Fleet.open(fleet_copy)
    assert score(fleet) == []
    lines = fleet.table("worklist")
    assert lines["reason"].str.contains("not yet scored").all()
    assert lines.drop("reason", "was", "change", "cause").equals(
        finished.table("worklist").drop("reason", "was", "change", "cause")
    )


def test_nothing_stands_for_a_part_that_has_come_off():
    parts = lines_of(same={}, again={}, first={}, never={}).select(PART)
    latest = parts.with_columns(renewed_at=pl.Series([at(1), at(1), None, None]))
    renewed = parts.head(3).with_columns(renewed_at=pl.Series([at(1), at(2), at(2)]))
    assert of_same_parts(latest, renewed)["aircraft_id"].to_list() == ["same", "never"]


def test_a_line_that_waits_for_a_model_grows_old_and_is_not_ok_once_stale():
    flights = flights_of(fresh=0, stale=-6)
    latest = dated(lines_of(fresh={}, stale={}), flights, at(0), SETTINGS)
    lines = latest.with_columns(action=pl.lit("not scored"), data_age=None)

    assert with_standing(lines, latest, at(48), SETTINGS)["aircraft_id", "action", "data_age"].rows() == [
        ("fresh", "ok", 2),
        ("stale", "not scored", None),
    ]
    # It has no chance for a horizon that has been added since.
    unfit = latest.with_columns(probability_50=None)
    assert set(with_standing(lines, unfit, at(0), SETTINGS)["action"]) == {"not scored"}


def test_a_system_that_fails_after_a_part_is_replaced_and_recovers(fleet_copy, monkeypatch):
    fleet = Fleet.open(fleet_copy)
    part = fleet.table("worklist").row(0, named=True)
    removed = fleet.table("flights")["end"].max() + timedelta(hours=1)

    def line():
        run_stage(fleet, "worklist")
        Journal(fleet.output).mark_as_seen()
        return fleet.table("worklist").filter(**{key: part[key] for key in PART})["action", "cause"].row(0)

    slot = fleet.slot("forecast", part["system"])
    slot.record_failure(Failure(failed_at=removed, message="It failed."))
    assert "has not run since" in warnings_about(fleet, "worklist")[0]
    assert line() == (part["action"], None) and not warnings_about(fleet, "worklist")
    assert set(fleet.table("worklist").filter(action="not scored")["cause"]) == {"no current forecast"}

    # The record is handed to this stage alone, which spares running the stages before it.
    read, fitted = (
        Work.read,
        pl.DataFrame([{key: part[key] for key in PART} | {"time": removed, "sequence": 1}]),
    )
    monkeypatch.setattr(
        Work, "read", lambda work, name: fitted if name == "installations" else read(work, name)
    )
    assert line() == ("not scored", "new records")

    monkeypatch.undo()
    slot.clear_failure()
    assert line()[1].startswith("being scored again")


def test_changes_and_their_causes():
    names = ["same", "flew", "fixed", "refitted", "retrained", "aged", "added"]

    def run(actions, hours, egt, removed, models):
        flights = pl.DataFrame(
            {"aircraft_id": name, "flight_id": f"{name}{end}", "start": at(end - 1), "end": at(end)}
            for name in names
            for end in range(1, hours.get(name, 2) + 1)
        )
        means = flights.select("flight_id", egt=pl.col("flight_id").replace_strict(egt, default=1.0))
        # A sensor that only later flights have changes nothing before them.
        means = means.with_columns(oil=pl.when(pl.col("flight_id") == "flew3").then(1.0)) if hours else means
        lines = flights.group_by("aircraft_id", maintain_order=True).agg(as_of=pl.col("end").max())
        lines = lines.head(len(actions)).with_columns(
            action=pl.Series(actions),
            system=pl.lit("pump"),
            position=pl.lit(""),
            settings=pl.lit("s"),
            model=pl.col("aircraft_id").replace_strict(models, default="1"),
        )
        removals = lines.filter(pl.col("aircraft_id").is_in(removed)).with_columns(time=at(5))
        known = Known.of(flights, flight_hashes(means), TABLES["messages"].empty(), [removals])
        return known.until(lines), known

    before, _ = run(["inspect", "ok", "watch", "replace", "replace", "ok"], {}, {"same1": 1.0}, [], {"": ""})
    actions = ["inspect", "inspect", "replace", "ok", "watch", "watch", "watch"]
    lines, known = run(actions, {"flew": 3}, {"fixed1": 2.0}, ["refitted"], {"retrained": "2"})

    assert compared(lines, before, known)["change", "cause"].rows() == [
        (None, None),
        ("new", "new flights"),
        ("worse", "corrected records"),
        ("cleared", "new records"),
        ("better", "a new model"),
        ("new", "time passing"),
        ("new", "its first forecast"),
    ]
    unflown = known.until(before.with_columns(as_of=pl.lit(None, before.schema["as_of"])))
    assert compared(lines, unflown, known).filter(aircraft_id="aged")["cause"].item() == "new flights"


def inputs_of(others=None, **sensors):
    """One aircraft's flights, in which each sensor has the given means and variances."""
    count = len(next(iter(sensors.values()))[0])
    flights = pl.DataFrame(
        {
            "aircraft_id": "A",
            "flight_id": str(n),
            "sequence": n + 1,
            "start": at(n),
            "end": at(n + 1),
            "usage": n + 1.0,
        }
        for n in range(count)
    )
    columns = {Feature("pump part age", "age", system="pump", position=""): flights["usage"]}
    for name, pair in sensors.items():
        columns |= zip(Feature.pair(name, "in flight"), pair, strict=True)
    # As in the table, what is null throughout is left out.
    columns = {f: v for f, v in (columns | (others or {})).items() if set(v) != {None}}
    features = flights.select("flight_id").hstack(
        [pl.Series(f.feature, v, pl.Float64) for f, v in columns.items()]
    )
    return Inputs(History.of("pump", list(columns), features, flights), None)


def test_silent_stuck_and_wild_sensors_are_named_but_not_one_that_was_seldom_there():
    varied = [1.0] * 20
    inputs = inputs_of(
        fine=([5.0] * 19 + [10.9], varied),
        rare=([1.0] * 3 + [None] * 17, varied),
        silent=([1.0] * 19 + [None], varied),
        stuck=(varied, [1.0] * 19 + [0.0]),
        wild=([5.0] * 19 + [11.1], varied),
    )
    ranges = pl.DataFrame({"sensor": ["fine", "wild"], "low": 0.0, "high": 10.0})
    assert warnings(Wording(inputs, "hours", {"wild": "°C"}), pl.Series([18, 19]).to_numpy(), ranges) == [
        None,
        "silent has no readings, stuck is stuck, wild reads 11.1 °C, outside the 0 to 10 trained on",
    ]


def test_a_sensor_that_is_read_once_a_flight_is_stuck_after_ten_alike():
    still = [1.0] * 19 + [0.0]
    variances = {
        Feature.pair(name, f"over last {span} flights", span)[1]: still
        for name, span in (("a", 10), ("b", 5))
    }
    inputs = inputs_of(variances, a=([1.0] * 20, [None] * 20), b=([1.0] * 20, [None] * 20))
    rows, ranges = pl.Series([18, 19]).to_numpy(), TABLES["trained_ranges"].empty()
    assert warnings(Wording(inputs, "hours", {}), rows, ranges) == [None, "a is stuck"]
    assert doubts(inputs, ["a", "b"]).gather(rows).to_list() == [None, "a is stuck"]


def test_drivers_of_a_sum_are_its_terms():
    class Sum:
        def predict(self, X):
            return X @ [0.3, 0.1, 0.2]

        def contributions(self):
            return dict.fromkeys(range(3), 1.0)

    ones = [1.0] * 5
    inputs = inputs_of(egt=([0, 0, 0, 0, 1], ones), oil=([2, 2, 2, 2, 3], ones), fuel=([1, 1, 1, 1, 0], ones))
    trained = Trained(
        20, "sum", [f"{name} mean in flight" for name in ("egt", "oil", "fuel")], Sum(), None, 0
    )
    rows = pl.Series([0, 4]).to_numpy()
    assert [own[1] for own in effects(trained, inputs, rows).values()] == pytest.approx([0.3, 0.1, -0.2])
    assert drivers(trained, inputs, rows) == [None, "egt 75%, oil 25%"]


def test_a_value_is_never_rounded_across_its_threshold():
    assert _Range(low=600).beside("egt", " °C", 612.345) == "egt is 612.3 °C (above 600)"
    assert _Range(low=600).beside("egt", "", 600.004) == "egt is 600.004 (above 600)"


def test_the_worklist_agrees_with_the_forecasts_and_rules(finished):
    lines = finished.table("worklist")
    assert lines["action"].cast(pl.Enum(ACTIONS)).is_sorted() and lines.height == 16
    assert (lines["probability_50"] >= lines["probability_20"]).all()
    shown = lines.join(finished.table("forecast"), on=[*PART, "horizon", "rule_id"], validate="1:1")
    assert shown.height == 16
    for line in shown.iter_rows(named=True):
        assert line[f"probability_{line['horizon']}"] == line["probability"]
        assert not line["rule_agrees"] or abs(line["rule_probability"] - line["probability"]) < 0.25
    limits = re.findall(
        r"is (-?[\d.]+)[^(]*\((?:above (-?[\d.]+))?(?: but )?(?:at most (-?[\d.]+))?\)",
        " ".join(lines["rule"]),
    )
    assert limits and all(
        float(low or "-inf") < float(value) <= float(high or "inf") for value, low, high in limits
    )


def test_the_sheet_and_the_terminal_hold_the_worklist(finished):
    lines = finished.table("worklist")
    sheet = openpyxl.load_workbook(finished.sheet).active
    header, first, *others = sheet.values
    assert (sorted(header), first[0], len(others)) == (sorted(lines.columns), lines["aircraft_id"][0], 15)
    assert (sheet["G1"].value, sheet["G2"].number_format) == ("probability_20", "0.0%")
    assert sheet["G2"].value == pytest.approx(lines["probability_20"][0])

    lines = lines.head(1).with_columns(action=pl.lit("replace"), rule_agrees=False, due_in=0.0)
    text = "\n".join(in_short(lines, finished.settings))
    assert "due now" in text
    assert "DISAGREES" in text and lines["rule"][0] in text and text.count("approved limit") == 1


def test_the_sheet_says_that_it_is_simulated_and_only_advice(finished):
    notes = [note for (note,) in openpyxl.load_workbook(finished.sheet)["about"].values]
    assert notes[0] == "The data is simulated." and "approved limit" in notes[-1]

"""Worklist: every system's advice in one list, its alerts, and how earlier forecasts turned out."""

import uuid
from datetime import UTC, datetime

import polars as pl

from onwing.alerts import outcomes, raising, webhook
from onwing.alerts.journal import Journal, settings_id
from onwing.backtest.alerts import chance_column
from onwing.checks.expectations import row_count
from onwing.errors import StoreError
from onwing.export import export_file
from onwing.features.catalog import IN_FLIGHT
from onwing.fleet import Fleet
from onwing.freshness import FORECASTS, Freshness, awaited, forecasts_fingerprint, published
from onwing.progress import log
from onwing.stages.work import Work
from onwing.tables import TABLES
from onwing.tables.schema import TIME
from onwing.worklist import PART
from onwing.worklist.changes import BASIS, Known, compared
from onwing.worklist.lines import dated, system_lines
from onwing.worklist.standing import failed_lines, held, of_same_parts, with_open_alerts, with_standing

_OF_A_SYSTEM = ("rules", "forecast", "remaining_life", "evidence", "policies", "labels", "life_labels")
_RECORDS = ("failures", "removals", "installations")


def variants(fleet: Fleet) -> list[str]:
    """Data grows older, and unsent alerts are tried again, so it is made every time."""
    return [uuid.uuid4().hex]


def build(work: Work) -> None:
    settings, journal, now = work.settings, Journal(work.fleet.output), datetime.now(UTC)
    flights, latest = work.read("flights"), journal.read("latest", _no_lines(work))
    parts = work.read("aircraft").filter(~pl.col("run_to_failure")).join(work.read("systems"), how="cross")
    renewals = pl.concat(work.read(name).select(*PART, "time") for name in _RECORDS)
    renewed = renewals.group_by(PART).agg(renewed_at=pl.col("time").max().cast(TIME))
    standing = of_same_parts(latest, renewed)
    work.output_facts[FORECASTS] = forecasts_fingerprint(work.fleet)
    lines, tables = _gather(work, parts.select(PART), standing)
    lines = lines.drop("renewed_at").join(renewed, on=PART, how="left")
    # A simulated fleet's dates are made up, so its present is its last flight.
    present = work.fleet.as_of or (flights["end"].sort()[-1] if settings.simulated else now)
    lines = dated(lines, flights, present, settings)

    known = _known(work)
    lines = known.until(lines).with_columns(settings=pl.lit(settings_id(settings)))
    columns = [*_no_lines(work).columns, "inputs"]
    if waiting := awaited(work.fleet):
        lines = with_standing(lines, standing.filter(pl.col("system").is_in(waiting)), present, settings)
    lines = compared(lines, journal.read("last_run", _no_lines(work)), known).select(columns)

    context = lines.join(
        flights.select("flight_id", flight_start="start"), on="flight_id", how="left", maintain_order="left"
    )
    alerts = raising.updated(journal.read("alerts", TABLES["alerts"].empty()), context, now)
    lines = with_open_alerts(lines, alerts)
    work.add("worklist", lines.drop(*BASIS, "inputs"))
    work.add("worklist_basis", lines.select(*PART, *BASIS))
    work.expectations.append(row_count("worklist", "it has one line for each part in service", parts.height))
    work.add("alerts", outcomes.with_outcomes(alerts, tables["life_labels"]))

    past = journal.months("forecasts", TABLES["past_forecasts"].empty())
    new = outcomes.issued(lines, latest, settings.labels.horizons, now)
    work.add("past_forecasts", past)
    work.add("past_forecasts", new)
    work.add("track_record", outcomes.track_record(pl.concat([past, new]), tables["labels"]))


def deliver(work: Work) -> None:
    """Note what was published, and only then send it. A run that stops on the way loses nothing."""
    fleet, journal, alerts = work.fleet, Journal(work.fleet.output), work.read("alerts")
    lines = work.read("worklist").hstack(work.read("worklist_basis").drop(PART))
    journal.keep_settings(work.settings)
    journal.write("alerts", alerts)
    journal.append("forecasts", list(work.frames("past_forecasts"))[-1], datetime.now(UTC))
    journal.write("latest", lines)
    # Changes are told from one full run to the next, so that the morning's list has all of the day's.
    if not fleet.scoring_only:
        journal.write("last_run", lines)
    if fleet.as_of is None:
        webhook.send(journal, alerts, work.settings)
    try:
        export_file(fleet, "worklist", fleet.sheet)
    except PermissionError:
        log.warning("%s could not be replaced, and is out of date. Is it open in a spreadsheet?", fleet.sheet)


def _no_lines(work: Work) -> pl.DataFrame:
    chances = dict.fromkeys(map(chance_column, work.settings.labels.horizons), pl.Float64())
    return pl.DataFrame(schema=TABLES["worklist"].schema | chances | BASIS)


def _gather(
    work: Work, parts: pl.DataFrame, latest: pl.DataFrame
) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    """Return every system's lines, and their labels. A system that has failed leaves the others' standing."""
    frames, problems = [_no_lines(work).with_columns(inputs=pl.lit(None, pl.String))], []
    labels = {name: [TABLES[name].empty()] for name in ("labels", "life_labels")}
    for system in work.facts["systems"]:
        freshness = Freshness(work.fleet, system)
        tables, facts = published(work.fleet, freshness, _OF_A_SYSTEM, system)
        problems.append(freshness.problem("forecast"))
        if problem := problems[-1]:
            frames.append(failed_lines(parts.filter(system=system), latest, problem))
        else:
            lines = system_lines(tables, work.settings)
            frames.append(held(lines.with_columns(model=pl.lit(facts.get("model"), pl.String)), latest))
        for name, found in labels.items():
            found.append(tables[name])
    if problems and all(problems) and not awaited(work.fleet):
        raise StoreError("No system has a current forecast, so no new worklist or report was written.")
    return pl.concat(frames, how="diagonal_relaxed"), {
        name: pl.concat(found) for name, found in labels.items()
    }


def _known(work: Work) -> Known:
    names = set(work.read("feature_catalog").filter(kind="mean", window=IN_FLIGHT)["feature"]) | {"flight_id"}
    scans = (work.scan("features", shard) for shard in work.shards("features"))
    means = [
        scan.select(
            pl.nth([place for place, name in enumerate(scan.collect_schema()) if name in names])
        ).collect()
        for scan in scans
    ]
    records = [work.read(name) for name in _RECORDS]
    return Known.of(work.read("flights"), pl.concat(means, how="diagonal"), work.read("messages"), records)

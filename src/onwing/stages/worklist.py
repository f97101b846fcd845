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
from onwing.freshness import FORECASTS, Freshness, awaited, forecasts_fingerprint
from onwing.progress import log
from onwing.published import Tables
from onwing.stages.work import Work
from onwing.tables import TABLES
from onwing.tables.schema import TIME
from onwing.worklist import PART
from onwing.worklist.changes import BASIS, Known, compared, flight_hashes
from onwing.worklist.lines import dated, system_lines, with_unrepaired
from onwing.worklist.standing import failed_lines, held, of_same_parts, with_open_alerts, with_standing

_OF_A_SYSTEM = ("labels", "train", "backtest", "forecast")
_RECORDS = ("failures", "removals", "installations")


def variants(fleet: Fleet) -> list[str]:
    """Data grows older, and unsent alerts are tried again, so it is made every time."""
    return [uuid.uuid4().hex]


def build(work: Work) -> None:
    settings, journal, now = work.settings, Journal(work.fleet.output), datetime.now(UTC)
    journal.mend(was_sound=work.previous, turn=now.toordinal())
    flights, latest = work.read("flights"), journal.read("latest", _no_lines(work))
    parts = work.read("aircraft").filter(~pl.col("run_to_failure")).join(work.read("systems"), how="cross")
    records = {name: work.read(name) for name in _RECORDS}
    renewals = pl.concat(own.select(*PART, "time") for own in records.values())
    renewed = renewals.group_by(PART).agg(renewed_at=pl.col("time").max().cast(TIME))
    standing = of_same_parts(latest, renewed)

    systems = Freshness.of_systems(work.fleet)
    work.output_facts[FORECASTS] = forecasts_fingerprint(systems)
    problems = {system: own.problem("forecast") for system, own in systems.items()}
    waiting = awaited(work.fleet, systems)
    if problems and all(problems.values()) and not waiting:
        raise StoreError("No system has a current forecast, so no new worklist or report was written.")
    tables = {system: Tables(work.fleet, own, _OF_A_SYSTEM, system) for system, own in systems.items()}

    lines = _gather(work, parts.select(PART), standing, tables, problems)
    lines = lines.drop("renewed_at").join(renewed, on=PART, how="left")
    # A simulated fleet's dates are made up, so its present is its last flight.
    present = work.fleet.as_of or (flights["end"].sort()[-1] if settings.simulated else now)
    lines = dated(with_unrepaired(lines, records, flights, present, settings), flights, present, settings)

    _add_flight_hashes(work)
    known = Known.of(flights, work.read("flight_hashes"), work.read("messages"), list(records.values()))
    lines = known.until(lines).with_columns(settings=pl.lit(settings_id(settings)))
    columns = [*_no_lines(work).columns, "inputs"]
    if waiting:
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
    work.add("alerts", outcomes.with_outcomes(alerts, _lives(tables, alerts)))

    past = journal.last_month("forecasts", TABLES["past_forecasts"].empty())
    _add_past_forecasts(work, journal, outcomes.issued(lines, latest, past, settings.labels.horizons, now))
    work.add("track_record", _track_record(work, tables))


def deliver(work: Work) -> None:
    """Note what was published, and only then send it. A run that stops on the way loses nothing."""
    fleet, journal, alerts = work.fleet, Journal(work.fleet.output), work.read("alerts")
    lines = work.read("worklist").hstack(work.read("worklist_basis").drop(PART))
    journal.keep_settings(work.settings)
    journal.write("alerts", alerts)
    issued = work.scan("past_forecasts", work.shards("past_forecasts")[-1]).collect()
    journal.append("forecasts", issued, datetime.now(UTC))
    journal.write("latest", lines)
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
    work: Work,
    parts: pl.DataFrame,
    latest: pl.DataFrame,
    tables: dict[str, Tables],
    problems: dict[str, str | None],
) -> pl.DataFrame:
    """Return every system's lines. A system that has failed leaves the others' standing."""
    frames = [_no_lines(work).with_columns(inputs=pl.lit(None, pl.String))]
    for system, own in tables.items():
        if problem := problems[system]:
            frames.append(failed_lines(parts.filter(system=system), latest, problem))
        else:
            model = pl.lit(own.snapshot.facts.get("model"), pl.String)
            frames.append(held(system_lines(own, work.settings).with_columns(model=model), latest))
    return pl.concat(frames, how="diagonal_relaxed")


def _add_flight_hashes(work: Work) -> None:
    """Read only the shards of ``features`` that are new, and of those only the flights' means."""
    names = set(work.read("feature_catalog").filter(kind="mean", window=IN_FLIGHT)["feature"]) | {"flight_id"}
    for shard in work.shards("features"):
        if not work.reuse(shard.file):
            scan = work.scan("features", shard)
            means = pl.nth([place for place, name in enumerate(scan.collect_schema()) if name in names])
            work.add("flight_hashes", flight_hashes(scan.select(means).collect()), shard.file)


def _add_past_forecasts(work: Work, journal: Journal, new: pl.DataFrame) -> None:
    """Add a shard for each month of the journal, kept while its file is unchanged, and last the new rows."""
    for month, stamp in journal.months("forecasts").items():
        if not work.reuse(stamp):
            rows = journal.read(month, TABLES["past_forecasts"].empty())
            # In this order, one system's rows are read without the others'.
            work.add("past_forecasts", rows.sort("system", maintain_order=True), stamp)
    work.add("past_forecasts", new)


def _lives(tables: dict[str, Tables], alerts: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of ``life_labels`` for the flights after which an alert was raised."""
    alerted = pl.col("flight_id").is_in(alerts["flight_id"].implode())
    lives = (own.scan("life_labels").filter(alerted).collect() for own in tables.values())
    return pl.concat([TABLES["life_labels"].empty(), *lives])


def _track_record(work: Work, tables: dict[str, Tables]) -> pl.DataFrame:
    """Hold one system's forecasts and labels at a time. One that has left the records has no labels."""
    past = pl.concat(work.scan("past_forecasts", shard) for shard in work.shards("past_forecasts"))
    records = [TABLES["track_record"].empty()]
    for system in past.select("system").unique().collect(engine="streaming")["system"].sort():
        labels = tables[system].scan("labels") if system in tables else TABLES["labels"].empty().lazy()
        records.append(outcomes.track_record(past.filter(system=system), labels))
    return pl.concat(records, how="vertical_relaxed")

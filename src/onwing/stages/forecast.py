"""Forecast: each part in service, at each horizon, and its remaining life."""

import functools
from typing import Any

import polars as pl

from onwing.advice.curves import followed
from onwing.advice.evidence import evidence
from onwing.advice.forecast import forecast, parts_in_service, unscored
from onwing.advice.remaining import lives_so_far, remaining_life
from onwing.advice.rules import rule_inputs
from onwing.advice.status import NOT_SCORED
from onwing.advice.wording import Wording
from onwing.checks.expectations import row_count
from onwing.evaluation.inputs import Inputs
from onwing.labels.counts import renewals
from onwing.learners.base import Floats
from onwing.parts.sensors import is_unmapped
from onwing.registry.contest import Models
from onwing.stages.instances import load_history, load_units
from onwing.stages.work import Work
from onwing.tables import TABLES
from onwing.tables.schema import PLACE

UNMAPPED = "the settings give its position no sensors, so this may be another position's wear"


def build(work: Work) -> None:
    flights, horizons = work.read("flights"), work.settings.labels.horizons
    positions = work.read("systems").filter(system=work.system)["position"]
    renewed = renewals(work.read("failures"), work.read("removals"), work.read("installations"))
    system = pl.lit(work.system)
    ages = work.read("starting_ages").filter(system=work.system)
    parts = parts_in_service(
        work.read("aircraft"), positions, flights, renewed.filter(system=work.system), ages
    )

    trained, models = Models.of(work)
    if trained:
        inputs = Inputs(load_history(work), trained[0].wear, functools.partial(_follow_curve, work))
        work.add("rule_inputs", rule_inputs(inputs, trained).with_columns(system=system))

    flown = parts.drop_nulls("flight_id")
    frames = [unscored(parts.filter(pl.col("flight_id").is_null()), horizons, "the aircraft has no flights")]
    if reason := work.facts["not_scored"]:
        frames.append(unscored(flown, horizons, reason))
    elif flown.height:
        frames.append(forecast(flown, inputs, trained, work.settings.usage_unit))
        wording = Wording(inputs, work.settings.usage_unit, load_units(work))
        found = evidence(frames[-1], work.read("rules"), trained, wording, work.read("trained_ranges"))
        work.add("evidence", found.with_columns(system=system))
    rows = pl.concat([TABLES["forecast"].empty(), *frames], how="diagonal_relaxed")
    if is_unmapped(work.settings.systems.get(work.system), positions):
        rows = rows.with_columns(pl.col("reason").fill_null(UNMAPPED))
    work.add("forecast", rows.with_columns(system=system).sort(*PLACE, "horizon"))

    statuses = rows.filter(horizon=horizons[0]).select(*PLACE, "as_of", "status", "reason")
    lives = [TABLES["remaining_life"].empty(), statuses.filter(status=NOT_SCORED)]
    if trained and flown.height:
        known = statuses.join(flown.select(*PLACE, "flight_id", "starting_age"), on=PLACE)
        lives.append(remaining_life(known, inputs, models))
        work.add("life_so_far", lives_so_far(known, inputs, models).with_columns(system=system))
    estimates = pl.concat(lives, how="diagonal_relaxed").with_columns(system=system)
    work.add("remaining_life", estimates.sort(PLACE))
    work.expectations.append(
        row_count("remaining_life", "it has one row for each part in service", parts.height)
    )
    work.expectations.append(
        row_count(
            "forecast", "it has one row for each part in service and horizon", parts.height * len(horizons)
        )
    )


def _follow_curve(work: Work, *arguments: Any) -> Floats:
    """Keep the curve's results for the next run with the same models."""
    origin = work.shards("models")[0].file
    rows = followed(work.earlier(origin).read("wear_curves"), *arguments)
    work.add("wear_curves", rows.with_columns(system=pl.lit(work.system)), origin)
    return rows.select("remaining", "doubt").to_numpy().T

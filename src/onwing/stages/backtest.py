"""Backtest: one system's alert thresholds, what they would have done, and the policy to advise."""

from collections.abc import Mapping

import polars as pl

from onwing.backtest.advice import amount
from onwing.backtest.alerts import Terms
from onwing.backtest.forward import Champions, replay
from onwing.backtest.policy import policy
from onwing.backtest.trial import Trial
from onwing.checks.expectations import row_count
from onwing.errors import SettingsError
from onwing.evaluation import BY_AIRCRAFT, FORWARD
from onwing.graph import STAGES
from onwing.sources.names import fold, hint
from onwing.stages.instances import load_dataset
from onwing.stages.labels import load_records
from onwing.stages.work import Work
from onwing.store.manifest import fingerprint
from onwing.tables import TABLES

# With no prices in the settings, costs are counted in planned removals.
DEFAULT_FAILURE, DEFAULT_REMOVAL = 10.0, 1.0


def build(work: Work) -> None:
    terms, by_default = _terms(work)
    row = {"notice": terms.notice, "failure_cost": terms.failure, "removal_cost": terms.removal}
    if reason := work.facts["not_scored"]:
        advice = {"advised": "none", "verdict": f"Nothing is advised: {reason}."}
    else:
        trials = {BY_AIRCRAFT: Trial.by_aircraft(work.read("out_of_fold"), terms)}
        if work.settings.has_calendar and (replayed := _replayed(work)).height:
            trials[FORWARD] = Trial.forward(replayed, terms)
        for protocol, trial in trials.items():
            _add(work, "backtest", [own | {"protocol": protocol} for own in trial.measures()])
            names = {"system": pl.lit(work.system), "protocol": pl.lit(protocol)}
            work.add("episodes", trial.episodes().with_columns(**names))
        advice = policy(trials[BY_AIRCRAFT], trials.get(FORWARD), work.settings.usage_unit)
        if by_default:
            advice["verdict"] += (
                f" Prices are the defaults, {amount(terms.failure)} for a failure and "
                f"{amount(terms.removal)} for a planned removal; set yours under [costs]."
            )
    _add(work, "policies", [row | advice | {"default_prices": by_default}])
    work.expectations.append(row_count("policies", "the system has one policy", 1))


def _replayed(work: Work) -> pl.DataFrame:
    """The replay does not depend on prices or notice, so it is kept when only they change."""
    settings, read = work.settings, STAGES["backtest"].reads.values()
    origin = fingerprint(
        [shard.file for tables in read for table in tables for shard in work.shards(table)],
        [settings.training, settings.labels, settings.complete_span, settings.sensors, settings.systems],
    )
    if not work.reuse(origin):
        life, counts = (work.read(table).filter("champion") for table in ("life_models", "models"))
        champions = Champions(life["learner"].item(), dict(counts["horizon", "learner"].iter_rows()))
        data, records = load_dataset(work), load_records(work)
        for rows in replay(data, records, work.read("life_labels"), champions, settings.training):
            work.add("replayed", rows.with_columns(system=pl.lit(work.system)), origin)
    return work.read("replayed")


def _add(work: Work, table: str, rows: list[dict]) -> None:
    work.add(table, pl.DataFrame([row | {"system": work.system} for row in rows], TABLES[table].schema))


def _terms(work: Work) -> tuple[Terms, bool]:
    """Return the system's terms, and whether its prices are the defaults."""
    costs, alerts = work.settings.costs, work.settings.alerts
    failure = _own(work, "costs.failure_of", costs.failure_of, costs.failure)
    removal = _own(work, "costs.removal_of", costs.removal_of, costs.removal)
    if (failure is None) != (removal is None):
        raise SettingsError(
            f"[costs] gives {work.system!r} only one of the prices of a failure and a removal; give both."
        )
    notice = _own(work, "alerts.notice_of", alerts.notice_of, alerts.notice) or 0.0
    prices = (failure or DEFAULT_FAILURE, removal or DEFAULT_REMOVAL)
    return Terms(*prices, notice, max(work.settings.labels.horizons)), failure is None


def _own(work: Work, key: str, given: Mapping[str, float], otherwise: float | None) -> float | None:
    systems = {fold(name): name for name in work.read("systems")["system"]}
    for name in given:
        if fold(name) not in systems:
            raise SettingsError(f"{key} names {name!r}, which is no system." + hint(name, systems.values()))
    return {fold(name): value for name, value in given.items()}.get(fold(work.system), otherwise)

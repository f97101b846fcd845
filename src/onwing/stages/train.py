"""Train: one system's models at each horizon, its champion, and its rules. They are kept as versions."""

import polars as pl

from onwing.advice.rules import branches, health_index, rules
from onwing.advice.unfamiliar import trained_ranges
from onwing.advice.wording import Wording
from onwing.backtest.predictions import out_of_fold
from onwing.checks.expectations import Expectation, row_count
from onwing.errors import NotReadyError
from onwing.evaluation.fitting import LEARNERS
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.targets import failure_counts
from onwing.evaluation.training import Learnt, champion, count_models, find, learn
from onwing.fleet import Fleet
from onwing.life.target import LIFE
from onwing.life.training import life_champion, life_models
from onwing.registry.basis import Present
from onwing.registry.reasons import DAMAGED, Stored
from onwing.stages.champion import registry_of, review
from onwing.stages.instances import load_history, load_units
from onwing.stages.work import Work
from onwing.store.manifest import fingerprint
from onwing.tables import TABLES

VERSIONS = "model_versions"


def prepare(fleet: Fleet, system: str) -> str:
    if not fleet.scoring_only and fleet.retrain != "never":
        review(fleet, system, _fit)
    return fingerprint(registry_of(fleet, system).state())


def build(work: Work) -> None:
    """Publish the stored champion's tables, and the list of versions."""
    registry = registry_of(work.fleet, work.system)
    state = registry.state()
    versions = [
        own.model_dump() | {"system": work.system, "in_use": own is state.champion} for own in state.versions
    ]
    work.add(VERSIONS, pl.DataFrame(versions, TABLES[VERSIONS].schema))
    work.output_facts["not_scored"] = state.not_scored
    if state.not_scored:
        return
    if not state.champion:
        raise NotReadyError(f"{work.system} has no model yet. The next full run trains one.")
    stored = Stored.open(registry, state.champion)
    flaw = stored.unusable(work.settings, load_history(work, held_out=False)) if stored else DAMAGED
    if flaw or not stored:
        raise NotReadyError(f"{work.system} must be trained again, since {flaw}. The next full run does so.")
    for table in work.output.keys() - {VERSIONS}:
        for frame in stored.tables.frames(table):
            work.add(table, frame)
    work.output_facts |= stored.manifest.facts
    work.verdicts += [verdict for verdict in stored.manifest.verdicts if verdict.table != VERSIONS]


def _fit(work: Work, now: Present) -> Learnt:
    """Draft a new version's tables. The store is read first, since scoring runs may replace it meanwhile."""
    data, units = now.data, load_units(work)
    learnt = learn(data, [LIFE, *failure_counts(data)], work.settings.training)
    trained, lives, system = count_models(learnt), life_models(learnt), pl.lit(work.system)
    models = [
        {"horizon": t.horizon, "learner": t.learner, "rmse": t.rmse, "model": t.to_json()}
        | {"champion": t is champion(trained, t.horizon)}
        for t in trained
    ]
    work.add("models", pl.DataFrame(models).with_columns(system=system))
    work.expectations.append(
        row_count("models", "every learner was fitted at each horizon", len(LEARNERS) * len(data.y))
    )
    models = [
        {"learner": t.learner, "rmse": t.rmse, "model": t.to_json(), "champion": t is life_champion(lives)}
        for t in lives
    ]
    work.add("life_models", pl.DataFrame(models).with_columns(system=system))
    unseen = out_of_fold(learnt, trained, lives, now.lives)
    work.add("out_of_fold", unseen.with_columns(system=system))

    wording = Wording(Inputs(data.history, trained[0].wear), work.settings.usage_unit, units)
    work.add("trained_ranges", trained_ranges(data).with_columns(system=system))
    work.add("health_index", health_index(wording).with_columns(system=system))
    for horizon in data.y:
        tree, age = find(trained, horizon, "ingpret"), find(trained, horizon, "age")
        work.add("rules", rules(tree, age, data, wording).with_columns(system=system))
        work.add("branches", branches(tree, wording).with_columns(system=system))
        work.expectations.append(
            Expectation(
                "rules",
                f"the rules at horizon {horizon} share out all {len(data.groups):,} training flights",
                f"sum(support) FILTER (WHERE horizon = {horizon} AND rule_id <> 'new')",
                len(data.groups),
                len(data.groups),
            )
        )
    work.output_facts["learnt_from"] = {
        "flights": len(data.groups),
        "aircraft": int(data.groups.max()),
        "failures": sum(now.failures.values()),
    }
    return learnt

"""Deciding which of a system's model versions is in use: training a challenger, and rolling back."""

from collections.abc import Callable
from datetime import UTC, datetime

import polars as pl

from onwing.errors import StoreError
from onwing.evaluation.training import Learnt, champion, why_not_scored
from onwing.features.catalog import IN_FLIGHT
from onwing.fleet import Fleet
from onwing.freshness import Freshness, code_fingerprint
from onwing.life.training import life_champion
from onwing.progress import log
from onwing.registry.basis import ROW, Basis, Present
from onwing.registry.contest import Models, Result, contest, held_out
from onwing.registry.reasons import DAMAGED, Stored, due, outdated
from onwing.registry.versions import Registry, State, Version
from onwing.stages.instances import load_dataset
from onwing.stages.runner import open_work, ready
from onwing.stages.work import Work
from onwing.store.manifest import fingerprint
from onwing.wear.history import History

Fit = Callable[[Work, Present], Learnt]


def registry_of(fleet: Fleet, system: str) -> Registry:
    return Registry(fleet.models, system)


def review(fleet: Fleet, system: str, fit: Fit) -> None:
    """Train a challenger if there is a reason to, and make it the champion unless it is worse.

    The store is not touched, so the old champion goes on scoring meanwhile.
    """
    registry = registry_of(fleet, system)
    with registry.lock():
        state, freshness = registry.state(), ready(fleet, "train", system)
        now = _present(fleet, system, freshness)
        if (not_scored := why_not_scored(now.failures, now.data)) != state.not_scored:
            state.not_scored = not_scored
            registry.save(state)
        if not_scored:
            return
        holder = Stored.open(registry, state.champion) if state.champion else None
        if not (reason := _reason(fleet, state, holder, registry.basis(state.baseline), now)):
            return

        log.info("%s: a new version, since %s", fleet.slot("train", system).label, reason)
        folder = registry.new_folder(f"{len(state.versions) + 1:04}")
        try:
            work = open_work(fleet, "train", system, freshness, registry.slot(folder))
            version = _challenge(work, fit(work, now), now, state, holder, reason, folder)
        except BaseException:
            registry.discard(folder)
            raise
        log.info("  version %d is %s. %s", version.version, version.outcome, version.verdict)
        state.versions.append(version)
        state.in_use = version.version if version.outcome == "promoted" else state.in_use
        state.baseline = folder
        registry.save(state)


def _reason(
    fleet: Fleet, state: State, holder: Stored | None, baseline: Basis | None, now: Present
) -> str | None:
    if not state.champion:
        return "there was no model"
    if not (holder and baseline):
        return DAMAGED
    if reason := holder.unusable(now.settings, now.data.history) or due(baseline, now):
        return reason
    if fleet.as_of and baseline.summary.data != now.digest:
        return "what was known at that time has changed"
    return "it was asked for" if fleet.retrain == "always" else None


def _challenge(
    work: Work, learnt: Learnt, now: Present, state: State, holder: Stored | None, reason: str, folder: str
) -> Version:
    """Gate a draft of new models, store it, and set it against the champion."""
    registry, models = registry_of(work.fleet, work.system), Models.of(work)
    basis = Basis.of(now, _inputs(models, now.data.history))
    files = [shard.file for shards in work.output.values() for shard in shards]
    model = fingerprint(files, basis.summary.settings, basis.rows["key"].sum())[:12]
    work.output_facts["model"] = model
    registry.slot(folder).publish(work.gated())
    predictions = basis.rows.join(held_out(learnt, models), on=ROW, how="left", maintain_order="left")
    registry.keep_basis(folder, Basis(basis.summary, predictions))

    if not holder or work.fleet.as_of:
        result = Result(False, None, "There was no champion to compare it with.")
    elif flaw := holder.unusable(now.settings, now.data.history) or outdated(holder.basis, now):
        result = Result(False, None, f"The champion did not stand, since {flaw}.")
    else:
        is_old = bool(holder.basis.age(now))
        result = contest(learnt, models, Models.of(holder.tables), holder.basis, only_new=is_old)
    last = state.champion
    return Version(
        version=len(state.versions) + 1,
        model=model,
        trained_at=datetime.now(UTC),
        reason=reason,
        flights=len(now.data.groups),
        failures=sum(now.failures.values()),
        rmse=champion(models.counts, min(now.data.y)).rmse,
        life_rmse=life_champion(models.lives).rmse,
        ratio=result.ratio,
        outcome="rejected" if result.is_worse else "promoted",
        verdict=result.verdict,
        folder=folder,
        # Going back to the very same models would undo nothing.
        previous=last.previous if last and last.model == model else state.in_use,
    )


def roll_back(fleet: Fleet, system: str) -> Version:
    """Put the previous champion back in use, and return it. The stages up to ``labels`` must be current."""
    registry = registry_of(fleet, system)
    with registry.lock():
        state = registry.state()
        if not (state.champion and (previous := state.previous)):
            raise StoreError(f"{system} has no earlier champion to go back to.")
        now, stored = _present(fleet, system, ready(fleet, "train", system)), Stored.open(registry, previous)
        flaw = stored.unusable(now.settings, now.data.history) if stored else DAMAGED
        if flaw or not stored:
            raise StoreError(f"{system} cannot go back to version {previous.version}, since {flaw}.")
        state.champion.outcome = "rolled back"
        state.champion.verdict += f" It was rolled back on {datetime.now(UTC):%Y-%m-%d}."
        state.in_use, state.baseline = previous.version, registry.new_folder("rollback")
        registry.keep_basis(state.baseline, Basis.of(now, stored.basis.summary.inputs))
        registry.save(state)
    return previous


def _present(fleet: Fleet, system: str, freshness: Freshness) -> Present:
    work = open_work(fleet, "train", system, freshness)
    held_out = set(work.read("aircraft").filter("held_out")["aircraft_id"])
    failures = {name: count for name, count in work.facts["failures"].items() if name not in held_out}
    # Polars' hashes, which tell a corrected flight, may change with its version.
    release = fingerprint(code_fingerprint(), pl.__version__)
    return Present(
        load_dataset(work), work.read("life_labels"), failures, fleet.settings, release, work.recipe
    )


def _inputs(models: Models, history: History) -> list[str]:
    """Return the unfitted features that the models take, or that their wear is made from."""
    names = {name for own in models.counts for name in own.inputs}
    names |= {name for own in models.lives for name in own.inputs}
    wear = models.counts[0].wear
    sensors = {signal.sensor for signal in wear.signals.each} if wear else set()
    sensors |= {feature.sensor for feature in history.features if feature.feature in names and feature.sensor}
    return sorted(
        f.feature
        for f in history.features
        if f.feature in names or (f.sensor in sensors and (f.kind, f.window) == ("mean", IN_FLIGHT))
    )

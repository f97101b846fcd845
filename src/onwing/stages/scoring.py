"""Scoring new flights with the stored champions, between the full runs. It never trains."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from polars.exceptions import PanicException

from onwing.errors import NotReadyError
from onwing.fleet import Fleet
from onwing.freshness import Freshness, awaited
from onwing.graph import JOBS
from onwing.progress import log
from onwing.stages.runner import Outcome, explain, run_stage

Watcher = Callable[[str, str | None, Outcome], None]


def score(fleet: Fleet, watcher: Watcher = lambda *_: None) -> list[str]:
    """Take the input as far as the report, and return what went wrong. ``watcher`` is told of each stage.

    It holds every turn throughout, so that a full run that is going on never meets its work half done.
    """
    fleet, problems = replace(fleet, scoring_only=True), []

    def run(stage: str, system: str | None = None) -> bool:
        try:
            watcher(stage, system, run_stage(fleet, stage, system))
        except NotReadyError as error:
            log.info("%s", error)
        except (Exception, PanicException) as error:
            problems.append(explain(fleet.slot(stage, system).label, error))
        else:
            return True
        return False

    with ExitStack() as turns:
        for system in (None, *fleet.systems()):
            turns.enter_context(fleet.turn(system))
        if not all(map(run, JOBS["fleet"])):
            return problems
        scored = [system for system in fleet.systems() if _score_system(fleet, system, run)]
        if scored or awaited(fleet, Freshness.of_systems(fleet)):
            all(map(run, JOBS["publish"]))
    return problems


def _score_system(fleet: Fleet, system: str, run: Callable[[str, str], bool]) -> bool:
    if not run("labels", system):
        return False
    # A new feature has the champion checked again. A failure to train is for a full run to put right.
    if Freshness(fleet, system).is_waiting("train") and not run("train", system):
        return False
    return run("forecast", system)

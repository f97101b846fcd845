"""Evaluate: repeated cross-validation by aircraft. It changes no forecast."""

from functools import partial
from typing import Any

import polars as pl

from onwing.checks.expectations import Expectation
from onwing.evaluation.folds import assign_folds, cross_validate, fits_of
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.scoring import (
    Scores,
    champions_bands,
    reliability,
    score_repeat,
    score_test_set,
    summarise,
)
from onwing.evaluation.targets import failure_counts
from onwing.fleet import Fleet
from onwing.life import scoring as life
from onwing.life.target import LIFE
from onwing.registry.contest import Models
from onwing.stages.instances import load_dataset, load_history
from onwing.stages.resuming import results_of
from onwing.stages.work import Work


def variants(fleet: Fleet) -> list[str]:
    """A quick run keeps full scores that are still current."""
    return ["quick", "full"] if fleet.quick else ["full"]


def build(work: Work) -> None:
    trained, life_models = models = Models.of(work)
    if not trained:
        return
    data, system = load_dataset(work), pl.lit(work.system)
    repeats = 1 if work.fleet.quick else work.settings.evaluation.repeats
    own = (shard.filter(system=work.system) for shard in work.frames("input_truth"))
    truth = pl.concat([work.empty("input_truth"), *own])
    settings = work.settings.training
    targets = [LIFE, *failure_counts(data)]
    champions = {target.name: own.learner for target, own in models.in_use().items()}

    def scored(number: int) -> dict[str, Any]:
        repeat = cross_validate(data, targets, assign_folds(data, settings, number), settings)
        return {
            "scores": list(score_repeat(data, repeat, truth, settings.confidence)),
            "life_scores": list(life.score_repeat(data, repeat, truth, settings.confidence)),
            "bands": champions_bands(data, repeat, trained),
            "shown": life.shown(data, repeat, champions[LIFE.name]),
        }

    each = results_of(work, {str(n): partial(scored, n) for n in range(1, repeats + 1)}, "repeat")
    scores: list[Scores] = [own for repeat in each for own in repeat["scores"]]
    life_scores: list[Scores] = [own for repeat in each for own in repeat["life_scores"]]
    if (lives := work.read("input_test_life")).height:
        inputs = Inputs(load_history(work, held_out=True), trained[0].wear)
        scores += score_test_set(inputs, lives, trained)
        near = life.NEAR * min(data.y)
        life_scores += life.score_test_set(inputs, lives, life_models, near, settings.confidence)
    work.add("scores", summarise(scores + life_scores, champions).with_columns(system=system))
    work.add("life_checks", life.checks(data, each[-1]["shown"]).with_columns(system=system))
    work.add(
        "reliability", reliability(data, [repeat["bands"] for repeat in each]).with_columns(system=system)
    )
    work.output_facts |= {"repeats": repeats, "folds": fits_of(data, settings)}
    work.expectations.append(
        Expectation(
            "scores",
            "the champion has an RMSE for each target",
            "count(*) FILTER (WHERE learner = 'champion' AND metric = 'rmse' AND protocol = 'by_aircraft')",
            len(data.y) + 1,
            len(data.y) + 1,
        )
    )

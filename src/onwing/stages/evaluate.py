"""Evaluate: repeated cross-validation by aircraft. It changes no forecast."""

import polars as pl

from onwing.checks.expectations import Expectation
from onwing.evaluation.inputs import Inputs
from onwing.evaluation.scoring import cross_validate, score_test_set, summarise
from onwing.fleet import Fleet
from onwing.stages.instances import load_dataset, load_history, load_models
from onwing.stages.work import Work


def variants(fleet: Fleet) -> list[str]:
    """A quick run keeps full scores that are still current."""
    return ["quick", "full"] if fleet.quick else ["full"]


def build(work: Work) -> None:
    trained = load_models(work)
    if not trained:
        return
    data, system = load_dataset(work), pl.lit(work.system)
    repeats = 1 if work.fleet.quick else work.settings.evaluation.repeats
    truth = work.read("input_truth").filter(system=work.system)
    scores, reliability = cross_validate(data, trained, truth, work.settings.training, repeats)
    if (lives := work.read("input_test_life")).height:
        scores += score_test_set(Inputs(load_history(work, held_out=True), trained[0].wear), lives, trained)
    work.add("scores", summarise(scores, trained).with_columns(system=system))
    work.add("reliability", reliability.with_columns(system=system))
    work.output_facts |= {
        "repeats": repeats,
        "folds": min(work.settings.training.folds, int(data.groups.max())),
    }
    work.expectations.append(
        Expectation(
            "scores",
            "the champion has an RMSE at each horizon",
            "count(*) FILTER (WHERE learner = 'champion' AND metric = 'rmse' AND protocol = 'by_aircraft')",
            len(data.y),
            len(data.y),
        )
    )

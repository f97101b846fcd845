"""Study: the paper's learners and every resolution, on the same folds. It changes no forecast."""

from functools import partial

import polars as pl

from onwing.checks.expectations import Expectation
from onwing.evaluation import BY_AIRCRAFT
from onwing.evaluation.fitting import LEARNERS
from onwing.evaluation.targets import Failures
from onwing.life.fitting import LIFE_LEARNERS
from onwing.parallel import thread_map
from onwing.stages.evaluate import variants
from onwing.stages.instances import load_dataset
from onwing.stages.labels import load_records
from onwing.stages.resuming import results_of
from onwing.stages.work import Work
from onwing.study import tables
from onwing.study.peers import PEERS, SUBSAMPLES
from onwing.study.protocols import splits
from onwing.study.second_paper import SECOND_PAPER
from onwing.study.trials import try_split

__all__ = ["build", "variants"]


def build(work: Work) -> None:
    if work.facts["not_scored"]:
        return
    data, settings = load_dataset(work), work.settings.training
    repeats = 1 if work.fleet.quick else work.settings.evaluation.repeats
    records = load_records(work) if work.settings.has_calendar else None
    planned = {
        f"{split.protocol}-{split.repeat}-{split.fold}": partial(try_split, split, settings)
        for split in splits(data, settings, repeats, records)
    }
    rows = [trial for own in results_of(work, planned, "fold", thread_map) for trial in own]
    trials = tables.with_baseline(pl.DataFrame(rows, infer_schema_length=None))

    names = {"system": pl.lit(work.system)}
    scores = tables.scores(trials).with_columns(**names)
    work.add("study", scores.filter(resolution=""))
    work.add("comparisons", tables.comparisons(trials).with_columns(**names))
    if (each := scores.filter(pl.col("resolution") != "")).height:
        each = each.pivot("metric", index=["system", "target", "resolution"], values="mean")
        work.add("resolutions", each.with_columns(chosen=pl.col("ccm").rank("ordinal").over("target") == 1))

    own = trials.filter(learner="ingpret", resolution="", protocol=BY_AIRCRAFT)
    work.output_facts["study"] = {
        "repeats": repeats,
        "folds": own["fold"].n_unique(),
        "subsamples": {name: rows for name, rows in SUBSAMPLES.items() if rows < len(data.groups)},
        "sets": [
            {
                "horizon": horizon,
                "instances": len(y),
                "followed": int((y > 0).sum()),
                "aircraft": int(data.groups.max()),
                "features": len(data.history.features),
                "inputs": round(float(own.filter(target=Failures(horizon).name)["inputs"].to_numpy().mean())),
            }
            for horizon, y in data.y.items()
        ],
    }
    models = (len(LEARNERS) + len(PEERS)) * len(data.y) + len(LIFE_LEARNERS) + len(SECOND_PAPER)
    expected = models * trials["protocol"].n_unique()
    work.expectations.append(
        Expectation(
            "study",
            "every learner has an RMSE for each target and in each protocol",
            "count(*) FILTER (WHERE metric = 'rmse')",
            expected,
            expected,
        )
    )

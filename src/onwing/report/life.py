"""A system's remaining life: its scores, and the data that the page's scripts draw."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from onwing.learners.network import Network
from onwing.life.target import LIFE
from onwing.life.training import TrainedLife
from onwing.report.content import Row, System
from onwing.report.scores import by_protocol

PROFILED_INPUTS = 6


@dataclass(frozen=True)
class Life:
    """``scores`` is by protocol, then learner, then metric. ``pictures`` goes into the page as JSON."""

    champion: str
    scores: dict[str, dict[str, dict[str, Row]]]
    pictures: Row


def life_of(system: System) -> Life | None:
    """Return None unless the system has a current model."""
    models = system.tables["life_models"]
    if system.problem or models.is_empty():
        return None
    checks = system.tables["life_checks"].select(
        "aircraft_id", "position", "flight_id", pl.col("actual", "predicted").round(1)
    )
    pictures = {
        "checks": checks.to_dict(as_series=False),
        "network": _network(TrainedLife.from_json(models.filter(learner="network")["model"].item())),
    }
    scores = by_protocol(system.tables["scores"].filter(target=LIFE.name))
    return Life(models.filter("champion")["learner"].item(), scores, pictures)


def _network(trained: TrainedLife) -> Row:
    """Lay the network out for network.js. ``profiled`` indexes ``inputs``, the most telling first."""
    network = trained.model
    assert isinstance(network, Network)
    scaling = network.standardiser
    columns = scaling.columns.tolist()
    telling = sorted(network.effects, key=network.effects.__getitem__, reverse=True)
    ranges = np.column_stack([scaling.low, scaling.high, scaling.mean, scaling.scale]).tolist()
    return network.layers.to_json() | {
        "inputs": [
            {"name": trained.inputs[column], "low": low, "high": high, "mean": mean, "scale": scale}
            for column, (low, high, mean, scale) in zip(columns, ranges, strict=True)
        ],
        "profiled": [columns.index(column) for column in telling[:PROFILED_INPUTS]],
        "centre": network.centre.item(),
        "scale": network.scale,
        "cap": trained.cap,
        "edges": trained.edges,
        "offsets": trained.offsets,
    }

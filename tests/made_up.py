"""Fleets made up at the level of features and labels, for tests of what learns from them."""

from dataclasses import replace

import numpy as np
import polars as pl

from onwing.evaluation.dataset import Dataset
from onwing.evaluation.targets import failure_counts
from onwing.evaluation.training import count_models, learn
from onwing.features.catalog import IN_FLIGHT, Feature
from onwing.labels.counts import TICKS
from onwing.labels.lives import remaining_lives
from onwing.tables.schema import TIME
from onwing.wear.history import History

SYSTEM = "pump"
HOUR = 3_600_000_000


def made_up(sensors, y, flights, age=None, failed=None, conditions=(), cap=None):
    """Return a data set from each sensor's means, or its (means, variances), and one label for each flight.

    Rows are in order of aircraft, each with ``flights`` flights of an hour. By default its one part
    is never renewed; ``age`` says otherwise, and ``failed`` marks the flights in which one failed.
    """
    rows = np.arange(len(y))
    sequence = rows % flights + 1
    age = sequence if age is None else age
    failed = np.zeros(len(y), bool) if failed is None else failed
    log = pl.DataFrame(
        {
            "aircraft_id": [f"A{row // flights:03d}" for row in rows],
            "flight_id": rows.astype(str),
            "sequence": sequence,
            "start": pl.Series(5 * sequence * HOUR).cast(TIME),
            "end": pl.Series((5 * sequence + 1) * HOUR).cast(TIME),
            "usage": 1.0 * sequence,
        }
    )
    own = {"system": SYSTEM, "position": ""}
    columns = {
        Feature(f"{SYSTEM} part age", "age", **own): 1.0 * age,
        Feature(f"{SYSTEM} flights since renewal", "renewal", **own): np.where(age < sequence, age, np.nan),
    }
    for name, values in sensors.items():
        pair = Feature.pair(name, IN_FLIGHT)
        columns |= zip(pair, values, strict=True) if isinstance(values, tuple) else {pair[0]: values}
    keys = log.select("aircraft_id", "flight_id")
    features = keys.hstack([pl.Series(f.feature, v, nan_to_null=True) for f, v in columns.items()])
    labels = keys.with_columns(
        position=pl.lit(""),
        horizon=20,
        observed=pl.Series(y * ~failed),
        exposure=pl.Series(20.0 * ~failed),
        status=pl.Series(np.where(failed, "failed", "complete")),
    )
    history = log.with_columns(
        now=pl.col("sequence") * TICKS, failed=pl.Series(1 * failed), removed=False, awaiting=False
    )
    lives = remaining_lives(history, cap).with_columns(position=pl.lit(""))
    return Dataset.of(History.of(SYSTEM, list(columns), features, log), labels, lives, list(conditions), cap)


def matrix(history):
    """Return all of a history's values, a column for each feature."""
    return history.columns([feature.feature for feature in history.features])


def with_matrix(history, X):
    return replace(
        history, values={f.feature: own.copy() for f, own in zip(history.features, X.T, strict=True)}
    )


def train(data, settings):
    """Return the models of the failure counts alone."""
    return count_models(learn(data, failure_counts(data), settings))


def ageing(seed, aircraft=30, regimes=1, lives=None, sensors=None, shape=None, load=0.0, conditions=()):
    """Two lives an aircraft, in which ``hot`` rises with wear, ``weak`` falls and ``rough`` scatters.

    Each part has its own sound level. ``regimes`` and ``load`` put in discrete and continuous conditions.
    """
    rng, flights = np.random.default_rng(seed), 100 if lives else 160
    firsts = [lives[0] if lives else rng.integers(55, 105) for _ in range(aircraft)]
    lengths = np.array([length for first in firsts for length in (first, flights - first)])
    age, life = np.concatenate([np.arange(length) + 1 for length in lengths]), np.repeat(lengths, lengths)
    wear = shape(age, life) if shape else np.exp(4 * (age / life - 1))
    regime, weight = rng.integers(regimes, size=len(age)), rng.uniform(-1, 1, len(age))

    def reading(level, effect):
        own = (
            np.repeat(rng.normal(0, 1, len(lengths)), lengths) + effect * wear + rng.normal(0, 0.5, len(age))
        )
        return level + (1 + regime) * own + 100 * regime**2 + load * (weight + weight**2)

    sensors = sensors or {
        "hot": reading(600, 8),
        "weak": reading(3000, -6),
        "idle": reading(50, 0),
        "rough": (reading(10, 0), (1 + wear + rng.normal(0, 0.1, len(age))) ** 2),
        "setting": 10.0 * regime + rng.normal(0, 0.01, len(age)),
    } | ({"load": weight} if load else {})
    return made_up(sensors, 1 * (life - age <= 20), flights, age, age == life, conditions)


def wearing(seed, aircraft=40, flights=60):
    """A fleet in which one sensor's mean and another's variance raise a Poisson rate."""
    rng = np.random.default_rng(seed)
    wear = rng.random(aircraft * flights)

    def noise():
        return rng.normal(0, 0.1, len(wear))

    sensors = {
        "drifting": (wear + noise(), 1 + noise()),
        "roughening": (noise(), 1 + wear + noise()),
        "idle": (noise(), 1 + noise()),
    }
    return made_up(sensors, rng.poisson(2.5 * wear**5), flights)

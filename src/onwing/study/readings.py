"""The second paper's protocol beside an honest one, on an N-CMAPSS file's single readings."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.utils.validation import has_fit_parameter

from onwing import learners
from onwing.errors import InputError
from onwing.evaluation import RANDOM_ROWS, TEST_SET
from onwing.evaluation.measures import continuous_fit
from onwing.learners.base import Floats, Integers, thinned
from onwing.progress import log
from onwing.sources.ncmapss_file import MEASURED, NAMED, NcmapssFile, open_ncmapss

NEIGHBOURS, NETWORK = "K Nearest Neighbours", "NTanH(3)NBoost(20)"
# Each method's estimator in ``onwing.learners``, whose defaults are the paper's.
METHODS = {
    NEIGHBOURS: "NearestNeighboursRegressor",
    "Bootstrap Forest": "BootstrapForestRegressor",
    "Boosted Tree": "BoostedTreeRegressor",
    NETWORK: "BoostedNetworkRegressor",
}
PAPER, HONEST = RANDOM_ROWS, TEST_SET
FEWEST_ROWS = 30
# A row's neighbours are sought among all training rows. Rows are scored only up to so many distances.
MOST_DISTANCES = 10**10


class Rows(NamedTuple):
    X: Floats
    y: Floats
    units: Integers


@dataclass(frozen=True)
class Protocol:
    """With ``by_engine``, a learner's own splits keep each engine whole too."""

    name: str
    inputs: list[str]
    training: Rows
    validation: Rows
    by_engine: bool

    @classmethod
    def paper(cls, file: NcmapssFile, share: float, seed: int) -> Self:
        """Take every column but the unit's number, and hold back a random third of the dev rows."""
        inputs = [name for group in NAMED for name in file.names[group] if name != "unit"]
        chosen = _choose(file, "dev", share, seed)
        held = np.random.default_rng([seed, 1]).permutation(len(chosen)) < len(chosen) // 3
        training, validation = (_read(file, "dev", chosen[own], inputs) for own in (~held, held))
        return cls(PAPER, inputs, training, validation, by_engine=False)

    @classmethod
    def honest(cls, file: NcmapssFile, share: float, seed: int) -> Self:
        """Take what can be measured, train on the dev engines, and hold out the test engines."""
        inputs = [name for group in MEASURED for name in file.names[group]]
        dev, test = (
            _read(file, split, _choose(file, split, share, seed), inputs) for split in ("dev", "test")
        )
        return cls(HONEST, inputs, dev, test, by_engine=True)


def _count(file: NcmapssFile, split: str, share: float) -> int:
    if (count := round(share * file.rows[split])) < FEWEST_ROWS:
        raise InputError(
            f"a share of {share:g} of its {file.rows[split]:,} {split} rows is {count}, "
            f"and at least {FEWEST_ROWS} are needed."
        )
    return count


def _choose(file: NcmapssFile, split: str, share: float, seed: int) -> Integers:
    rng = np.random.default_rng([seed, 0])
    return np.sort(rng.choice(file.rows[split], _count(file, split, share), replace=False))


def _read(file: NcmapssFile, split: str, chosen: Integers, inputs: list[str]) -> Rows:
    """``chosen`` ascends. Only those rows are ever in memory together."""
    X, y, units = np.empty((len(chosen), len(inputs))), np.empty(len(chosen)), np.empty(len(chosen), np.int64)
    groups = [group for group in NAMED if set(file.names[group]) & set(inputs)]
    columns = list(map([name for group in groups for name in file.names[group]].index, inputs))
    for rows in file.chunks(0, file.rows[split]):
        own = slice(*np.searchsorted(chosen, [rows.start, rows.stop]))
        taken = {
            group: file.read(group, split, rows)[chosen[own] - rows.start] for group in {*groups, "A", "Y"}
        }
        X[own] = np.hstack([taken[group] for group in groups])[:, columns]
        y[own], units[own] = taken["Y"][:, 0], taken["A"][:, file.names["A"].index("unit")]
    return Rows(X, y, units)


def compare_protocols(path: Path, share: float = 1.0, seed: int = 0) -> pl.DataFrame:
    """Return the measures of fit for each ``protocol``, ``method`` and ``rows``: training or validation."""
    with open_ncmapss(path) as file:
        # What is wrong with the test rows should not wait for the first protocol's fits.
        for split in file.rows:
            _count(file, split, share)
            file.cycles(split)
    results: list[dict[str, object]] = []
    for read in (Protocol.paper, Protocol.honest):
        with open_ncmapss(path) as file:
            protocol = read(file, share, seed)
        results += _fits(protocol, seed)
        del protocol
    return pl.DataFrame(results).with_columns(by_onwing=file.simulated)


def _fits(protocol: Protocol, seed: int) -> Iterator[dict[str, object]]:
    X, y, units = protocol.training
    for method, name in METHODS.items():
        log.info("%s on %s rows of %d inputs ...", method, f"{len(y):,}", len(protocol.inputs))
        estimator = getattr(learners, name)()
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=seed)
        # A learner that takes no groups makes no splits of its own.
        grouped = protocol.by_engine and has_fit_parameter(estimator, "groups")
        estimator.fit(X, y, **({"groups": units} if grouped else {}))
        for side, rows in (("training", protocol.training), ("validation", protocol.validation)):
            keys = {"protocol": protocol.name, "inputs": X.shape[1], "method": method, "rows": side}
            scored = thinned(len(rows.y), MOST_DISTANCES // len(y)) if method == NEIGHBOURS else slice(None)
            yield keys | continuous_fit(rows.y[scored], estimator.predict(rows.X[scored]))._asdict()

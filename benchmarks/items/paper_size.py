"""The default forest and network on as many rows as the second paper's, or a tenth, for their memory."""

from functools import partial
from pathlib import Path

from harness import Comparison
from samples import MadeUp, fitting, wear

from onwing.learners.forest import fit_forest
from onwing.learners.network import fit_network

OPTIONAL = True
ROWS, COLUMNS = {"small": 526_345, "large": 5_263_447}, 45


def comparisons(size: str, seed: int, scratch: Path):
    given = MadeUp(wear, ROWS[size], COLUMNS, seed)
    described = f"{given.describe()}, which is {given.rows * COLUMNS * 8 / 1e9:.2f} GB"
    for work, fit in (("A forest of 100 trees", fit_forest), ("The boosted network", fit_network)):
        yield Comparison(work, described, partial(fitting, fit, given))

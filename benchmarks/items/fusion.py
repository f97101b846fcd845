"""The fusion of forest and network beside each alone, and beside stacking. What counts is the error.

The large inputs are C-MAPSS's training engines, which need ``ONWING_DATASETS``.
"""

from functools import partial
from pathlib import Path

from harness import Comparison, Peer
from samples import MadeUp, both_errors, engines, fitting, friedman_3, smooth, stepped

from onwing.learners.base import Sample
from onwing.learners.forest import ForestOptions, fit_forest
from onwing.learners.fusion import Fusion, fit_fusion, fit_stack
from onwing.learners.network import fit_network

OPTIONAL = True
SHAPES = [(smooth, 6_000, 12), (stepped, 6_000, 12), (friedman_3, 6_000, 8)]
FOREST = ForestOptions(by_groups=True)
OTHERS = {
    "the forest": partial(fit_forest, options=FOREST),
    "the network": fit_network,
    "stacking": partial(fit_stack, forest=FOREST),
}


def comparisons(size: str, seed: int, scratch: Path):
    for given in (
        [MadeUp.about(*shape, seed) for shape in SHAPES] if size == "small" else engines(seed, scratch)
    ):
        peers = [Peer(name, partial(fitting, fit, given), None, both_errors) for name, fit in OTHERS.items()]
        yield Comparison("The fusion", given.describe(), partial(fitting, fusion, given), peers)


def fusion(sample: Sample) -> Fusion:
    return fit_fusion(sample, FOREST)[0]

"""The item ``network`` on C-MAPSS's training engines. It needs ``ONWING_DATASETS``, and has one size."""

from pathlib import Path

from samples import engines

from items.network import race

OPTIONAL = True


def comparisons(size: str, seed: int, scratch: Path):
    return map(race, engines(seed, scratch) if size == "small" else ())

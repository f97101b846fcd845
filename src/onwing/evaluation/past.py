"""A data set as it would have been at past times, from the records that had been filed by then."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

import polars as pl

from onwing.evaluation.dataset import Dataset
from onwing.labels.records import Records


class Past(NamedTuple):
    """What was ``known`` at a ``cut``. Its history is today's, whose features never look ahead.

    ``failures`` counts those on each aircraft that could be learnt from.
    """

    cut: datetime
    known: Dataset
    life_labels: pl.DataFrame
    failures: dict[str, int]


def pasts(data: Dataset, records: Records, shares: Sequence[float]) -> Iterator[Past]:
    """Yield the past at each time by which one of some ``shares`` of the flights had ended."""
    ends = data.instances["end"].sort()
    for cut in dict.fromkeys(ends[int(share * (len(ends) - 1))] for share in shares):
        filed = records.known_at(cut)
        labels, lives = (pl.concat(each) for each in zip(*filed.labels(), strict=True))
        known = Dataset.of(data.history, labels, lives, data.conditions, data.life_cap)
        yield Past(cut, replace(known, at_once=data.at_once), lives, filed.failures_to_learn())


def until_next(cuts: Sequence[Past]) -> Iterator[tuple[Past, pl.Expr]]:
    """Yield each past, with the condition on the flights that end after its cut and by the next."""
    end = pl.col("end")
    for past, following in zip_longest(cuts, cuts[1:]):
        yield past, (end > past.cut) & (following is None or end <= following.cut)

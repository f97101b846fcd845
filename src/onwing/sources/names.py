"""Matching names as people type them."""

import re

import polars as pl

_IDENTIFIER = re.compile(
    r"(?:.*[\W_])?(?:id|uuid|serial|msn|sn|tail|registration|timestamp)(?:[\W_]*(?:no|number))?"
    r"|(?:flight|row|record)[\W_]*(?:id|no|number)?|index|unnamed: \d+|__index_level_\d+__",
    re.IGNORECASE,
)


def plain(name: str) -> str:
    """Reduce a header to its letters and digits, so that ``Aircraft ID`` matches ``aircraft_id``."""
    return re.sub(r"[\W_]+", "", name).lower()


def is_identifier(name: str) -> bool:
    """Say whether a column's name marks it as an id or a timestamp, which must never be a feature."""
    return bool(_IDENTIFIER.fullmatch(name))


def spellings(names: pl.Series) -> dict[str, str]:
    """Map each name, in upper case, to the way that it is most often written."""
    counts = names.rename("name").drop_nulls().value_counts().sort("count", "name", descending=[False, True])
    return {name.upper(): name for name in counts["name"]}


def respell(names: pl.Series, known: dict[str, str]) -> pl.Series:
    """Write names that differ from a known one only in letter case as that one."""
    changes = {name: known.get(name.upper(), name) for name in names.unique().drop_nulls()}
    return names.replace({old: new for old, new in changes.items() if old != new})

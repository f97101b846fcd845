"""What a table is expected to be like, as quantities that SQL can measure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from onwing.sql import identifier
from onwing.tables.schema import Bound, Column, Table


@dataclass(frozen=True)
class Expectation:
    """An SQL aggregate over a table, named ``t``, that must lie within bounds.

    ``offenders`` is the condition that picks the rows to show when it does not.
    ``key`` names the columns, if it expects that no two rows share them.
    ``bound`` is on undeclared columns. The measure then sees only the rows that break it.
    """

    table: str
    text: str
    measure: str
    low: float = -math.inf
    high: float = math.inf
    offenders: str | None = None
    key: tuple[str, ...] = ()
    bound: Bound | None = None


def no_rows(table: str, text: str, offenders: str) -> Expectation:
    return Expectation(table, text, f"count(*) FILTER (WHERE {offenders})", 0, 0, offenders)


def row_count(table: str, text: str, rows: int) -> Expectation:
    return Expectation(table, text, "count(*)", rows, rows)


def unique(table: str, key: tuple[str, ...], among: str = "true") -> Expectation:
    """``among`` is a condition that every row with a repeated key is known to meet."""
    names = list(map(identifier, key))
    same = " AND ".join(f"d.{name} IS NOT DISTINCT FROM t.{name}" for name in names)
    repeated = f"(SELECT {', '.join(names)} FROM {table} WHERE {among} GROUP BY ALL HAVING count(*) > 1)"
    offenders = f"EXISTS (SELECT 1 FROM {repeated} d WHERE {same})"
    return replace(no_rows(table, f"no two rows share their {', '.join(key)}", offenders), key=key)


def declared(table: Table) -> Iterator[Expectation]:
    """Derive a table's expectations from its declaration."""
    if not table.may_be_empty:
        # Every expectation about rows holds on an empty table.
        yield Expectation(table.name, "it has rows", "count(*)", low=1)
    if table.key:
        yield unique(table.name, table.key)
    required = [column.name for column in table.columns if not column.nullable]
    yield no_rows(
        table.name,
        f"every row has its {', '.join(required)}",
        " OR ".join(f"{identifier(name)} IS NULL" for name in required),
    )
    for column in table.columns:
        yield from _range(table.name, column)
    for name, other in table.references.items():
        unknown = f"{name} IS NOT NULL AND {name} NOT IN (SELECT {name} FROM {other})"
        yield no_rows(table.name, f"every {name} is in {other}", unknown)
    for text, offenders in table.rules.items():
        yield no_rows(table.name, text, offenders)
    for text, bound in table.rules_of_others.items():
        yield replace(no_rows(table.name, text, "true"), bound=bound)


def _range(table: str, column: Column) -> Iterator[Expectation]:
    name = identifier(column.name)
    limits = {}
    if column.type == "number":
        limits["finite"] = f"NOT isfinite({name})"
    if column.low is not None:
        limits[f"at least {column.low}"] = f"{name} < {column.low}"
    if column.high is not None:
        limits[f"at most {column.high}"] = f"{name} > {column.high}"
    if limits:
        yield no_rows(table, f"{column.name} is {' and '.join(limits)}", " OR ".join(limits.values()))

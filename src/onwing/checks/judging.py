"""Judging expectations: one DuckDB query per table measures every row, and the gate judges that profile."""

import re
from dataclasses import replace
from typing import Any

import duckdb
import numpy as np

from onwing.checks import new_rows
from onwing.checks.aside import within_bounds
from onwing.checks.expectations import Expectation, unique
from onwing.sql import identifier
from onwing.store.snapshot import Snapshot
from onwing.tables import TABLES
from onwing.verdict import Verdict

SAMPLE_ROWS = 5
SAMPLE_CHARACTERS = 300
_LISTED_HASHES = 200

Rows = list[dict[str, Any]]


def judge(snapshot: Snapshot, expectations: list[Expectation]) -> list[Verdict]:
    """Return a verdict on each expectation, with sample rows for those that fail."""
    judged = {e.table for e in expectations}
    in_blocks = {table for table in judged if TABLES[table].in_blocks}
    # Quoted text, which may be a user's, names no table.
    measures = " ".join(re.sub("'[^']*'", "", e.measure) for e in expectations)
    named = set(re.findall(r"FROM (\w+)", measures)) & TABLES.keys()
    with snapshot.database(*(judged | named) - in_blocks) as database:
        for table in in_blocks:
            database.execute(f"CREATE VIEW {table} AS {new_rows.narrow(snapshot, table)}")
        expectations = [_narrowed(database, e) if e.key else e for e in expectations]
        observed, samples = _measured(database, [e for e in expectations if not e.bound])
        observed |= {e: 0.0 for e in expectations if e.bound}
        for expectation, rows in new_rows.out_of_bounds(snapshot, expectations):
            database.register("breaking", rows)
            database.execute(f"CREATE OR REPLACE VIEW {expectation.table} AS FROM breaking")
            counts, more = _measured(database, [expectation])
            observed[expectation] += counts[expectation]
            samples = more | samples
    passed = within_bounds([(e.low, observed[e], e.high) for e in expectations])
    return [
        _verdict(e, holds, observed[e], samples.get(e)) for e, holds in zip(expectations, passed, strict=True)
    ]


def _measured(
    database: duckdb.DuckDBPyConnection, expectations: list[Expectation]
) -> tuple[dict[Expectation, float], dict[Expectation, Rows]]:
    """Return each expectation's measure, and the first offenders of those that count any."""
    observed: dict[Expectation, float] = {}
    samples: dict[Expectation, Rows] = {}
    for table in {e.table for e in expectations}:
        own = [e for e in expectations if e.table == table]
        measures = ", ".join(f"coalesce({e.measure}, 0)::DOUBLE" for e in own)
        # The count makes it one row, even if every measure is a constant.
        (row,) = database.execute(f"SELECT count(*), {measures} FROM {table} t").fetchall()
        observed |= zip(own, row[1:], strict=True)
        if broken := [e for e in own if e.offenders and observed[e]]:
            samples |= zip(
                broken, database.execute(_first_offenders(table, broken)).fetchall()[0], strict=True
            )
    return observed, samples


def _narrowed(database: duckdb.DuckDBPyConnection, expectation: Expectation) -> Expectation:
    """Rows that share a key share its hash, and sorting hashes is far quicker than grouping keys."""
    hashed = f"hash({', '.join(map(identifier, expectation.key))})"
    hashes = np.sort(database.sql(f"SELECT {hashed} AS h FROM {expectation.table}").fetchnumpy()["h"])
    repeated = hashes[1:][hashes[1:] == hashes[:-1]]
    if not len(repeated):
        return replace(expectation, measure="0")
    if len(repeated) > _LISTED_HASHES:
        return expectation
    listed = ", ".join(f"{value}::UBIGINT" for value in repeated)
    return unique(expectation.table, expectation.key, among=f"{hashed} IN ({listed})")


def _first_offenders(table: str, broken: list[Expectation]) -> str:
    """Return a query for each expectation's sample rows. It makes one pass, and orders only offenders."""
    names = [identifier(column.name) for column in TABLES[table].columns]
    columns, marks = ", ".join(names), [f"breaks_{number}" for number in range(len(broken))]
    marked = ", ".join(f"({e.offenders}) AS {mark}" for e, mark in zip(broken, marks, strict=True))
    cells = ", ".join(f"{name}: left(sample.{name}::VARCHAR, {SAMPLE_CHARACTERS})" for name in names)
    firsts = (f"min(struct_pack({columns}), {SAMPLE_ROWS}) FILTER (WHERE {mark})" for mark in marks)
    shown = ", ".join(f"list_transform({rows}, lambda sample: {{{cells}}})" for rows in firsts)
    return f"SELECT {shown} FROM (SELECT {columns}, {marked} FROM {table} t) WHERE {' OR '.join(marks)}"


def _verdict(expectation: Expectation, passed: bool, observed: float, samples: Rows | None) -> Verdict:
    verdict = Verdict(table=expectation.table, expectation=expectation.text, passed=passed, observed=observed)
    if samples:
        verdict.finding = "1 row breaks it:" if observed == 1 else f"{observed:,.0f} rows break it, such as:"
        verdict.samples = samples
    elif not passed:
        verdict.finding = f"found {observed:,.10g}"
    return verdict

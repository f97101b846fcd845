"""Judging expectations.

Great Expectations takes no Polars frame and barely works on DuckDB, and through pandas it is
slow. So one DuckDB query per table measures every row, and Great Expectations judges that profile.
"""

import re

import duckdb
import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)

from onwing.checks.expectations import Expectation
from onwing.sql import identifier
from onwing.store.snapshot import Snapshot
from onwing.tables import TABLES
from onwing.verdict import Verdict

SAMPLE_ROWS = 5
SAMPLE_CHARACTERS = 300


def judge(snapshot: Snapshot, expectations: list[Expectation]) -> list[Verdict]:
    """Return a verdict on each expectation, with sample rows for those that fail."""
    tables = {e.table for e in expectations}
    # Quoted text, which may be a user's, names no table.
    measures = " ".join(re.sub("'[^']*'", "", e.measure) for e in expectations)
    tables |= set(re.findall(r"FROM (\w+)", measures)) & TABLES.keys()
    with snapshot.database(*tables) as database:
        observed = _profile(database, expectations)
        return [
            Verdict(table=e.table, expectation=e.text, passed=True, observed=value)
            if passed
            else _failed(database, e, value)
            for e, value, passed in zip(
                expectations, observed, _validate(expectations, observed), strict=True
            )
        ]


def _profile(database: duckdb.DuckDBPyConnection, expectations: list[Expectation]) -> list[float]:
    measured: dict[Expectation, float] = {}
    for table in {e.table for e in expectations}:
        own = [e for e in expectations if e.table == table]
        measures = ", ".join(f"coalesce({e.measure}, 0)::DOUBLE" for e in own)
        measured |= zip(own, database.execute(f"SELECT {measures} FROM {table} t").fetchall()[0], strict=True)
    return [measured[e] for e in expectations]


def _validate(expectations: list[Expectation], observed: list[float]) -> list[bool]:
    context = gx.get_context(
        mode="ephemeral",
        project_config=DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=ProgressBarsConfig(globally=False),
        ),
    )
    columns = [f"measure_{index}" for index in range(len(expectations))]
    suite = gx.ExpectationSuite(
        name="gate",
        expectations=[
            gx.expectations.ExpectColumnMaxToBeBetween(column=column, min_value=e.low, max_value=e.high)
            for column, e in zip(columns, expectations, strict=True)
        ],
    )
    asset = context.data_sources.add_pandas("store").add_dataframe_asset("profile")
    batch = asset.add_batch_definition_whole_dataframe("profile").get_batch(
        {"dataframe": pd.DataFrame([observed], columns=columns)}
    )
    passed = {
        result.expectation_config.kwargs["column"]
        for result in batch.validate(suite).results
        if result.success and result.expectation_config
    }
    return [column in passed for column in columns]


def _failed(database: duckdb.DuckDBPyConnection, expectation: Expectation, observed: float) -> Verdict:
    verdict = Verdict(table=expectation.table, expectation=expectation.text, passed=False, observed=observed)
    if expectation.offenders is None:
        verdict.finding = f"found {observed:,.10g}"
        return verdict
    verdict.finding = "1 row breaks it:" if observed == 1 else f"{observed:,.0f} rows break it, such as:"
    names = [column.name for column in TABLES[expectation.table].columns]
    cells = ", ".join(f"left({identifier(name)}::VARCHAR, {SAMPLE_CHARACTERS})" for name in names)
    rows = database.execute(
        f"SELECT {cells} FROM {expectation.table} t WHERE {expectation.offenders} "
        f"ORDER BY {', '.join(f't.{identifier(name)}' for name in names)} LIMIT {SAMPLE_ROWS}"
    ).fetchall()
    verdict.samples = [dict(zip(names, row, strict=True)) for row in rows]
    return verdict

"""The gate of the table ``labels``, beside the same expectations in Great Expectations on pandas.

Both start from the same Parquet files, with their libraries imported. They must agree on which expectations
hold, and on how many rows break the others: once on clean rows, and once with faults of every kind.
"""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Clock, Comparison, Peer, cached

ROWS = {"small": 1_000_000, "large": 10_000_000}
WARM_UP_ROWS = 2_000
FAULTS = 7
REQUIRED = ["aircraft_id", "system", "position", "flight_id", "horizon", "observed", "exposure", "status"]
READ = ("labels", "flights", "systems")


def comparisons(size: str, seed: int, scratch: Path):
    for kind in ("clean", "faulty"):
        folder, tiny = (
            cached(scratch / f"gates-{rows}-{seed}-{kind}", partial(write, rows, seed, kind == "faulty"))
            for rows in (ROWS[size], WARM_UP_ROWS)
        )
        check = partial(same_verdicts, kind == "faulty")
        peer = Peer("Great Expectations on pandas", partial(on_pandas, folder, tiny), 10, check)
        yield Comparison("Gate", f"{ROWS[size] // 10**6} M {kind} rows", partial(ours, folder, tiny), [peer])


def write(rows: int, seed: int, is_faulty: bool, folder: Path) -> None:
    """Write one system's labels, at two positions and two horizons, as the stage ``labels`` does."""
    rng, number = np.random.default_rng(seed), pl.int_range(rows // 4)
    aircraft = pl.format("OW-{}", number // int(rng.integers(2_000, 6_000)))
    flights = pl.select(aircraft_id=aircraft, flight_id=pl.format("{}/{}", aircraft, number))
    systems = pl.DataFrame({"system": "pump", "position": ["1", "2"]})
    is_complete, observed = pl.lit(pl.Series(rng.random(rows) < 0.9)), pl.Series(rng.poisson(0.05, rows))
    labels = (
        systems.join(pl.DataFrame({"horizon": [20, 50]}), how="cross", maintain_order="left_right")
        .join(flights, how="cross", maintain_order="left_right")
        .with_columns(
            failures=pl.when(is_complete).then(observed),
            observed=observed,
            exposure=pl.when(is_complete).then(1.0).otherwise(pl.Series(rng.random(rows)))
            * pl.col("horizon"),
            status=pl.when(is_complete).then(pl.lit("complete")).otherwise(pl.lit("cut short")),
        )
    )
    if is_faulty:
        labels = spoilt(labels, rng)
    for name, table in zip(READ, (labels, flights, systems), strict=True):
        table.write_parquet(folder / f"{name}.parquet")


def spoilt(labels: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    faults = [
        *[("aircraft_id", None), ("flight_id", "unknown"), ("system", "unknown"), ("horizon", 0)],
        *[("failures", -1), ("failures", None), ("observed", -1), ("exposure", float("inf"))],
    ]
    # In another row, one fault could break two of the peer's expectations that are one of ours.
    complete = (labels["status"] == "complete").arg_true().to_numpy()
    *chosen, twice = rng.choice(complete, (len(faults) + 1, FAULTS), replace=False)
    for (name, value), rows in zip(faults, chosen, strict=True):
        labels = labels.with_columns(labels[name].scatter(np.sort(rows), value))
    return pl.concat([labels, labels[twice]])


def ours(folder: Path, tiny: Path, clock: Clock) -> dict[str, float]:
    from onwing.checks.expectations import declared
    from onwing.checks.judging import judge
    from onwing.store.snapshot import Snapshot, read_query
    from onwing.tables import TABLES

    class Files(Snapshot):
        def __init__(self, folder: Path) -> None:
            self.folder = folder

        def query(self, table: str) -> str:
            return read_query(table, [self.folder / f"{table}.parquet"])

    def work(folder: Path) -> dict[str, float]:
        verdicts = judge(Files(folder), list(declared(TABLES["labels"])))
        return {verdict.expectation: 0 if verdict.passed else verdict.observed for verdict in verdicts}

    return clock(partial(work, folder), warm_up=partial(work, tiny))


def on_pandas(folder: Path, tiny: Path, clock: Clock) -> dict[str, float]:
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types import base

    def work(folder: Path) -> dict[str, float]:
        labels, flights, systems = (pd.read_parquet(folder / f"{name}.parquet") for name in READ)
        # Great Expectations would take many times as long over a set of millions of ids.
        labels["is_flown"] = pd.Index(flights["flight_id"]).get_indexer(labels["flight_id"]) >= 0
        config = base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=base.ProgressBarsConfig(globally=False),
        )
        source = gx.get_context(mode="ephemeral", project_config=config).data_sources.add_pandas("files")
        whole = source.add_dataframe_asset("labels").add_batch_definition_whole_dataframe("labels")
        suite = gx.ExpectationSuite("labels", list(expectations(systems["system"].tolist())))
        broken: dict[str, float] = {}
        for result in whole.get_batch({"dataframe": labels}).validate(suite, result_format="BASIC").results:
            text = result.expectation_config.meta["text"]
            broken[text] = broken.get(text, 0) + (0 if result.success else result.result["unexpected_count"])
        return broken

    return clock(partial(work, folder), warm_up=partial(work, tiny))


def expectations(systems: list[str]):
    """Yield Great Expectations' own, each with the text of ours. No row breaks two that share a text."""
    import great_expectations.expectations as gxe
    from great_expectations.expectations.row_conditions import Column

    def saying(text: str) -> dict:
        return {"meta": {"text": text}}

    yield gxe.ExpectTableRowCountToBeBetween(min_value=1, **saying("it has rows"))
    key = ["flight_id", "position", "horizon"]
    yield gxe.ExpectCompoundColumnsToBeUnique(
        column_list=key, **saying(f"no two rows share their {', '.join(key)}")
    )
    for name in REQUIRED:
        yield gxe.ExpectColumnValuesToNotBeNull(
            column=name, **saying(f"every row has its {', '.join(REQUIRED)}")
        )
    for name, low in {"horizon": 1, "failures": 0, "observed": 0}.items():
        yield gxe.ExpectColumnValuesToBeBetween(
            column=name, min_value=low, **saying(f"{name} is at least {low}")
        )
    yield gxe.ExpectColumnValuesToBeBetween(
        column="exposure", min_value=0, max_value=1e308, **saying("exposure is finite and at least 0")
    )
    yield gxe.ExpectColumnValuesToBeInSet(
        column="is_flown", value_set=[True], **saying("every flight_id is in flights")
    )
    yield gxe.ExpectColumnValuesToBeInSet(
        column="system", value_set=systems, **saying("every system is in systems")
    )
    yield gxe.ExpectColumnPairValuesAToBeGreaterThanB(
        column_A="horizon", column_B="exposure", or_equal=True, **saying("exposure is at most the horizon")
    )
    known = saying("a label is known exactly when it is complete")
    yield gxe.ExpectColumnValuesToNotBeNull(
        column="failures", row_condition=Column("status") == "complete", **known
    )
    yield gxe.ExpectColumnValuesToBeNull(
        column="failures", row_condition=Column("status") != "complete", **known
    )
    for one, other in (("failures", "observed"), ("exposure", "horizon")):
        yield gxe.ExpectColumnPairValuesToBeEqual(
            column_A=one,
            column_B=other,
            row_condition=Column("failures").is_not_null(),
            **saying("a known label is what was observed over the whole horizon"),
        )


def same_verdicts(is_faulty: bool, ours: dict[str, float], theirs: dict[str, float]) -> str:
    assert ours == theirs, (ours, theirs)
    failed = sum(rows > 0 for rows in ours.values())
    # Only "it has rows" holds of the faulty rows.
    assert failed == (len(ours) - 1) * is_faulty, ours
    return f"{failed} of {len(ours)} fail in both"

"""What every stage's asset does: run the stage, show its gate as a check, and report counts."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg
import polars as pl

from onwing.assets.systems import SYSTEMS
from onwing.errors import GateError, OnwingError
from onwing.fleet import Fleet
from onwing.graph import ALL_STAGES
from onwing.resources.fleet import FleetResource
from onwing.stages.runner import run_stage
from onwing.store.manifest import Manifest
from onwing.store.snapshot import Snapshot
from onwing.verdict import Verdict

GATE = "gate"
PREVIEW_ROWS = 20
PREVIEW_COLUMNS = 12

Describe = Callable[[dg.AssetExecutionContext, Fleet, Snapshot], dict[str, Any]]


def stage_asset(
    group: str, main_table: str, after: tuple[str, ...] = ()
) -> Callable[[Describe], dg.AssetsDefinition]:
    """Make an asset of the stage that a function is named after, described by its docstring.

    The function is called once the stage's tables are published, and returns metadata to show.
    """

    def decorate(describe: Describe) -> dg.AssetsDefinition:
        stage = describe.__name__
        partitions = SYSTEMS if ALL_STAGES[stage].per_system else None
        # Partitioned checks are a preview; without them the UI shows only the last system's result.
        with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
            gate = dg.AssetCheckSpec(
                GATE,
                asset=stage,
                description="Great Expectations' verdict on the stage. If it fails, nothing is published.",
                blocking=True,
                partitions_def=partitions,
            )

        @dg.asset(
            name=stage,
            description=describe.__doc__,
            group_name=group,
            deps=[*ALL_STAGES[stage].reads, *after],
            partitions_def=partitions,
            check_specs=[gate],
        )
        def asset(context: dg.AssetExecutionContext, fleet: FleetResource) -> Iterator[Any]:
            system = context.partition_key if partitions else None
            try:
                opened = fleet.open()
                outcome = run_stage(opened, stage, system)
            except (OnwingError, OSError) as error:
                if isinstance(error, GateError):
                    yield _check(error.verdicts)
                # A failed blocking check does not stop every downstream asset; raising does.
                raise dg.Failure(str(error), allow_retries=False) from None
            manifest, published = outcome.manifest, Snapshot()
            published.include(opened.slot(stage, system), manifest, manifest.tables)
            metadata: dict[str, Any] = {
                "dagster/partition_row_count" if partitions else "dagster/row_count": manifest.rows(
                    main_table
                ),
                "rebuilt": outcome.rebuilt,
                "tables": row_counts(manifest),
            }
            yield dg.MaterializeResult(
                metadata=metadata | describe(context, opened, published),
                check_results=[_check(manifest.verdicts)],
            )

        return asset

    return decorate


def table(rows: list[dict[str, Any]]) -> dg.MetadataValue:
    """Show rows as a table, in which users' text is never read as Markdown."""
    columns = [dg.TableColumn(name) for name in rows[0]] if rows else []
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows], dg.TableSchema(columns))


def row_counts(manifest: Manifest) -> dg.MetadataValue:
    return table([{"table": name, "rows": manifest.rows(name)} for name in manifest.tables])


def preview(frame: pl.DataFrame) -> dg.MetadataValue:
    shown = frame[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    return table(
        shown.with_columns(pl.col(pl.Float32, pl.Float64).round_sig_figs(6)).cast(pl.String).to_dicts()
    )


def _check(verdicts: list[Verdict]) -> dg.AssetCheckResult:
    failed = [verdict for verdict in verdicts if not verdict.passed]
    rows = [v.model_dump(include={"table", "expectation", "passed", "observed"}) for v in failed or verdicts]
    metadata: dict[str, Any] = {
        "passed": len(verdicts) - len(failed),
        "failed": len(failed),
        "expectations": table(rows),
    }
    for number, verdict in enumerate(failed, start=1):
        if verdict.samples:
            metadata[f"sample rows {number}"] = table(verdict.samples)
    return dg.AssetCheckResult(check_name=GATE, passed=not failed, metadata=metadata)

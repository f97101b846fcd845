"""What every stage's asset does: run the stage, show its gate as a check, and report counts."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg
import polars as pl

from onwing.assets.shares import shares_of
from onwing.assets.steps import failing_plainly, system_of
from onwing.assets.systems import SYSTEMS
from onwing.errors import GateError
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


@dataclass(frozen=True)
class StageAsset:
    """The asset of the stage that a function is named after, described by its docstring.

    The function is called once the stage's tables are published, and returns metadata to show.
    """

    describe: Describe
    group: str
    main_table: str
    after: tuple[str, ...]

    def definition(self, on_workers: bool) -> dg.AssetsDefinition:
        """The key and the check are the same either way. On workers, a stage may take several steps."""
        stage = self.describe.__name__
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
        upstream = [*ALL_STAGES[stage].reads, *self.after]
        common: dict[str, Any] = {
            "name": stage,
            "description": self.describe.__doc__,
            "group_name": self.group,
            "partitions_def": partitions,
            "check_specs": [gate],
        }

        def publish(context: dg.AssetExecutionContext, fleet: FleetResource) -> Iterator[Any]:
            yield from self._materialize(context, fleet)

        if not (on_workers and ALL_STAGES[stage].in_shares):
            return dg.asset(deps=upstream, **common)(publish)

        outputs = {name: dg.Out(dg.Nothing) for name in ("result", gate.get_python_identifier())}
        last = dg.op(name=f"publish_{stage}", ins={"shares": dg.In(dg.Nothing)}, out=outputs)(publish)

        def steps(**inputs: Any) -> dict[str, Any]:
            return dict(zip(outputs, last(shares_of(stage, inputs)), strict=True))

        ins = {name: dg.AssetIn(dagster_type=dg.Nothing) for name in upstream}
        return dg.graph_asset(ins=ins, **common)(steps)

    def _materialize(self, context: dg.AssetExecutionContext, fleet: FleetResource) -> Iterator[Any]:
        stage = self.describe.__name__
        system = system_of(context, stage)
        # A failed blocking check does not stop every downstream asset; raising does.
        with failing_plainly():
            try:
                opened = fleet.open()
                outcome = run_stage(opened, stage, system)
            except GateError as error:
                yield _check(error.verdicts)
                raise
        manifest, published = outcome.manifest, Snapshot()
        published.include(opened.slot(stage, system), manifest, manifest.tables)
        rows = "dagster/row_count" if system is None else "dagster/partition_row_count"
        metadata: dict[str, Any] = {
            rows: manifest.rows(self.main_table),
            "rebuilt": outcome.rebuilt,
            "tables": row_counts(manifest),
        }
        yield dg.MaterializeResult(
            metadata=metadata | self.describe(context, opened, published),
            check_results=[_check(manifest.verdicts)],
        )


def stage_asset(group: str, main_table: str, after: tuple[str, ...] = ()) -> Callable[[Describe], StageAsset]:
    return lambda describe: StageAsset(describe, group, main_table, after)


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

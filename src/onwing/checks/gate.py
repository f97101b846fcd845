"""Great Expectations' verdict on a table's measures.

It takes no Polars frame and barely works on DuckDB, and through pandas it is slow. So it is handed
measures that cover every row. Run as a program, this answers each line of JSON on standard input.
"""

import functools
import json
import sys
import threading

import great_expectations as gx
import pandas as pd
from great_expectations.core.batch_definition import BatchDefinition
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)

_ONE_AT_A_TIME = threading.Lock()


def within_bounds(measures: list[tuple[float, float, float]]) -> list[bool]:
    """Say of each ``(low, observed, high)`` whether it is in that order. NaN never is.

    Each measure is a row, since an expectation takes milliseconds however little it looks at.
    """
    frame = pd.DataFrame(measures, columns=["low", "observed", "high"], dtype=float)
    at_least = functools.partial(
        gx.expectations.ExpectColumnPairValuesAToBeGreaterThanB, or_equal=True, ignore_row_if="neither"
    )
    with _ONE_AT_A_TIME:
        batch = _profile().get_batch({"dataframe": frame})
        bounds = [
            at_least(column_A="observed", column_B="low"),
            at_least(column_A="high", column_B="observed"),
        ]
        results = batch.validate(gx.ExpectationSuite("gate", bounds), result_format="COMPLETE").results
    outside = {row for result in results for row in result.result["unexpected_index_list"]}
    return [row not in outside for row in range(len(measures))]


@functools.cache
def _profile() -> BatchDefinition:
    context = gx.get_context(
        mode="ephemeral",
        project_config=DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=ProgressBarsConfig(globally=False),
        ),
    )
    asset = context.data_sources.add_pandas("store").add_dataframe_asset("profile")
    return asset.add_batch_definition_whole_dataframe("profile")


if __name__ == "__main__":
    _profile()
    for line in sys.stdin:
        print(json.dumps(within_bounds(json.loads(line))), flush=True)

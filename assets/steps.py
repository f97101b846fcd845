"""What every step does, be it an asset's, a share's or a scoring run's."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from onwing.errors import OnwingError
from onwing.graph import ALL_STAGES


def system_of(context: dg.AssetExecutionContext | dg.OpExecutionContext, stage: str) -> str | None:
    return context.partition_key if ALL_STAGES[stage].per_system else None


@contextmanager
def failing_plainly() -> Iterator[None]:
    """Fail the step with the message alone, if the user can put the cause right."""
    try:
        yield
    except (OnwingError, OSError) as error:
        raise dg.Failure(str(error), allow_retries=False) from None

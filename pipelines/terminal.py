"""What the command line shows: progress on standard error, and a summary when a run ends."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onwing.fleet import Fleet


def printable(text: str) -> str:
    """Keep users' text from moving the cursor or changing the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else c.encode("unicode_escape").decode() for c in text)


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    logger, handler = logging.getLogger("onwing"), _Progress()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def summary(fleet: "Fleet", study: bool = False) -> str:
    """Return the top of the worklist, and whatever keeps it from being complete."""
    from onwing.report.content import gather
    from onwing.worklist.text import in_short

    content = gather(fleet)
    lines = in_short(fleet.table("worklist"), fleet.settings)
    for system in (own for own in content.systems if study and own.study_is_current):
        scores = system.tables["study"].filter(protocol="by_aircraft", metric="rmse").sort("target", "mean")
        for (target,), own in scores.partition_by("target", as_dict=True).items():
            best = ", ".join(f"{name} {rmse:.3f}" for name, rmse in own["learner", "mean"].head(3).rows())
            lines.append(f"Lowest RMSE by aircraft for {system.name}, {target}: {best}")
    lines += [f"Note: {notice.splitlines()[0]}" for notice in content.notices]
    return printable("\n".join([*lines, f"Worklist: {fleet.sheet}", f"Report: {fleet.report}"]))

"""Labels: one system's failures within each horizon, and its remaining life, after every flight."""

import polars as pl

from onwing.checks.expectations import no_rows, row_count
from onwing.labels.counts import count_failures, part_history
from onwing.labels.lives import remaining_lives
from onwing.sql import text
from onwing.stages.work import Work

# Later than this, a failure would be pinned on a flight that it cannot have happened in.
DAYS_AFTER_LAST_FLIGHT = 30


def build(work: Work) -> None:
    flights, aircraft, horizons = work.read("flights"), work.read("aircraft"), work.settings.labels.horizons
    failures, removals = (work.read(table).filter(system=work.system) for table in ("failures", "removals"))
    positions = work.read("systems").filter(system=work.system)["position"]
    for position in positions:
        history = part_history(
            flights, aircraft, failures.filter(position=position), removals.filter(position=position)
        )
        part = {"system": pl.lit(work.system), "position": pl.lit(position)}
        work.add("labels", count_failures(history, horizons).with_columns(**part))
        work.add("life_labels", remaining_lives(history, work.settings.labels.life_cap).with_columns(**part))
    work.output_facts["failures"] = dict(
        # A failure in an aircraft's first flight has no flight before it to learn from.
        failures.filter(pl.col("sequence") > 1).group_by("aircraft_id").len().sort("aircraft_id").iter_rows()
    )

    own = f"system = {text(work.system)}"
    rows = flights.height * len(positions) * len(horizons)
    work.expectations += [
        row_count("labels", "it has one row for each flight, position and horizon", rows),
        row_count("life_labels", "it has one row for each flight and position", rows // len(horizons)),
        no_rows(
            "failures",
            f"no failure is dated over {DAYS_AFTER_LAST_FLIGHT} days after the fleet's last flight",
            f'{own} AND time > (SELECT max("end") FROM flights) + INTERVAL {DAYS_AFTER_LAST_FLIGHT} DAYS',
        ),
        *(
            no_rows(
                table,
                "all of a system's records name a position, or none does",
                f"{own} AND position = '' AND EXISTS (SELECT 1 FROM systems WHERE {own} AND position <> '')",
            )
            for table in ("failures", "removals")
        ),
    ]

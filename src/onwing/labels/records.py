"""One system's records, and the labels that follow from them: now, or as they stood at a past time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import polars as pl

from onwing.labels.counts import count_failures, part_history
from onwing.labels.lives import remaining_lives, with_serials
from onwing.labels.span import OUTSIDE, before_the_end, with_blanks, within_span
from onwing.settings import Settings
from onwing.tables.schema import PLACE


@dataclass(frozen=True)
class Records:
    """Each frame is the table of that name, cut to one system. Flights after ``until`` get blanks."""

    settings: Settings
    flights: pl.DataFrame
    aircraft: pl.DataFrame
    failures: pl.DataFrame
    removals: pl.DataFrame
    parts: pl.DataFrame
    systems: pl.DataFrame
    until: datetime | None = None

    def known_at(self, cut: datetime) -> Self:
        """Keep what had been filed by a time. A failure and a removal are a repair only if both had been."""
        failures, removals = (own.filter(pl.col("known_at") <= cut) for own in (self.failures, self.removals))
        was_filed = pl.struct(*PLACE, sequence="repair_sequence").is_in(_stops(removals, "sequence"))
        failures = failures.with_columns(
            repair_sequence=pl.when(was_filed).then("repair_sequence").otherwise("sequence")
        )
        stop = pl.struct(*PLACE, "sequence")
        is_repair = stop.is_in(_stops(failures, "sequence")) | stop.is_in(_stops(failures, "repair_sequence"))
        return replace(
            self, failures=failures, removals=removals.with_columns(is_repair=is_repair), until=cut
        )

    @property
    def _flown(self) -> pl.DataFrame:
        return self.flights.filter(self.until is None or pl.col("end") <= self.until)

    def labels(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Yield each position's rows of the tables ``labels`` and ``life_labels``."""
        settings, flights = self.settings, self.flights
        inside, followed = (self._flown.filter(span(settings)) for span in (within_span, before_the_end))
        blank = {"observed": 0, "exposure": 0.0, "status": OUTSIDE}
        for system, position in self.systems.select("system", "position").iter_rows():
            failures, removals, parts = (
                own.filter(position=position) for own in (self.failures, self.removals, self.parts)
            )
            history = part_history(followed, self.aircraft, failures, removals)
            counts = pl.concat(
                with_blanks(count_failures(history, [horizon]), flights, inside, horizon=horizon, **blank)
                for horizon in settings.labels.horizons
            )
            lives = with_blanks(
                remaining_lives(history, settings.labels.life_cap), flights, inside, failed=False
            )
            part = {"system": pl.lit(system), "position": pl.lit(position)}
            yield counts.with_columns(**part), with_serials(lives, flights, parts).with_columns(**part)

    def failures_to_learn(self) -> dict[str, int]:
        """Count each aircraft's. A failure in its first flight has no flight before it to learn from."""
        inside = self._flown.filter(within_span(self.settings))
        later = inside.filter(pl.col("sequence") > pl.col("sequence").min().over("aircraft_id"))
        learnt = self.failures.join(later, on="flight_id", how="semi")
        return dict(learnt.group_by("aircraft_id").len().sort("aircraft_id").iter_rows())


def _stops(records: pl.DataFrame, sequence: str) -> pl.Series:
    return records.select(*PLACE, sequence=sequence).to_struct().implode()

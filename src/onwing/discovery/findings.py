"""What ``init`` has found, and how it says so."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from onwing.discovery.tables import Tables
from onwing.settings import Features, Labels, Moments, Periods


@dataclass
class Findings:
    """Everything that goes into ``fleet.toml``, and the remarks for the terminal.

    Attributes
    ----------
    paths : the keys of ``[source.KIND]``, where the source is not tables.
    source : further keys of ``[source]``.
    questions : why a key of ``[source]`` or ``[periods]`` needs a value that could not be found.
    aircraft : the one that all Garmin logs are from.
    positions : each system's setting of that name.
    reasons : the removals', under the key that each suggests, where there is no other record of failures.
    to_do : the lines of ``fleet.toml`` that are marked for the user.
    """

    name: str
    kind: Literal["tables", "garmin", "cmapss", "ncmapss"] = "tables"
    paths: dict[str, Path] = field(default_factory=dict)
    tables: Tables = field(default_factory=Tables)
    source: dict[str, str] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)
    simulated: bool = False
    required: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    resolutions: tuple[str, ...] = Moments().resolutions
    trailing: tuple[int, ...] = Moments().trailing
    code_windows: tuple[int, ...] = Features().code_windows
    horizons: tuple[int, ...] = Labels().horizons
    periods: Periods | None = None
    aircraft: str | None = None
    positions: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    reasons: dict[str, list[str]] = field(default_factory=dict)
    test_cycles: int | None = None
    notes: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)

    def describe(self) -> list[str]:
        """Return the lines that show what was found and assumed."""
        lines = [
            f"{'Garmin logs' if self.kind == 'garmin' else key}: {path}" for key, path in self.paths.items()
        ]
        for table, match in self.tables.chosen.items():
            lines.append(f"{table}: {', '.join(map(str, match.candidate.where.values()))}")
            if assumed := match.keys | match.renamed:
                lines.append("  " + ", ".join(f"{key} = {value!r}" for key, value in assumed.items()))
        if self.required:
            more = ", ..." if len(self.required) > 12 else ""
            lines.append(f"sensors ({len(self.required)}): {', '.join(self.required[:12])}{more}")
        return lines + [f"Note: {note}" for note in self.notes]

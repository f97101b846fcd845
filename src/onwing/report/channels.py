"""Which trends the page holds, and which of them tell most about each part."""

import contextlib
import re

from onwing.errors import SettingsError
from onwing.features.catalog import IN_FLIGHT
from onwing.parts.sensors import View
from onwing.report.content import Content, Row, System
from onwing.report.trends import Channel
from onwing.settings import Settings

# An aircraft's page draws so many trends at once.
PANELS = 6

_STATISTICS = {"mean": "mean", "variance": "scatter"}


class Channels:
    """``each`` has every sensor's mean, and the scatter of those whose scatter shows wear."""

    def __init__(self, content: Content, settings: Settings) -> None:
        # For each system and position: its sensors by the models' names for them, and its signs of wear.
        self._seen: dict[tuple[str, str], dict[str, str]] = {}
        self._signs: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for system in content.systems:
            index = system.tables["health_index"].sort("share", descending=True)["sensor", "statistic"].rows()
            for position, seen in _seen(content, system, settings).items():
                self._seen[system.name, position] = seen
                self._signs[system.name, position] = [(seen[s], kind) for s, kind in index if s in seen]
        signs = {sign for own in self._signs.values() for sign in own}
        catalog = content.tables["feature_catalog"].filter(window=IN_FLIGHT)["sensor", "kind", "feature"]
        self.each = [
            Channel(sensor, _STATISTICS[kind], feature)
            for sensor, kind, feature in catalog.iter_rows()
            if kind == "mean" or (sensor, _STATISTICS.get(kind)) in signs
        ]
        self._numbers = {(own.sensor, own.statistic): number for number, own in enumerate(self.each)}

    def telling(self, line: Row) -> list[int]:
        """Return the channels of a line's drivers, then of its health index, then of its other sensors."""
        place = line["system"], line["position"]
        seen, signs = self._seen[place], self._signs[place]
        wanted = []
        for name in re.findall(r"(.+?) \d+%(?:, |$)", line["drivers"] or "", re.DOTALL):
            wanted += [sign for sign in signs if sign[0] == seen.get(name)] or [(seen.get(name, ""), "mean")]
        wanted += [*signs, *((sensor, "mean") for sensor in list(seen.values())[:PANELS] if not signs)]
        return [self._numbers[own] for own in dict.fromkeys(wanted) if own in self._numbers][:PANELS]


def _seen(content: Content, system: System, settings: Settings) -> dict[str, dict[str, str]]:
    known = content.tables["sensors"]["sensor"].to_list()
    positions = content.tables["systems"].filter(system=system.name)["position"].to_list()
    seen = {position: dict(zip(known, known, strict=True)) for position in positions}
    # Settings that name no sensor have failed their own system, and must not fail the report.
    with contextlib.suppress(SettingsError):
        if declared := settings.systems.get(system.name):
            view = View.of(system.name, declared, positions, known, []).sensors or {}
            seen |= {position: {name: s for s, name in own.items()} for position, own in view.items()}
    return seen

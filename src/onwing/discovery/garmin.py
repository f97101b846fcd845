"""Looking at Garmin logs: whose they are, and what they measure."""

import collections
import re
from pathlib import Path

from onwing.discovery.findings import Findings
from onwing.errors import InputError
from onwing.settings import TO_DO, Source
from onwing.sources.garmin import in_flight
from onwing.sources.garmin_file import is_log, open_log, read_airframe
from onwing.sources.names import is_condition
from onwing.sources.naming import naming
from onwing.sources.paths import files_under, is_own

# Each aircraft's longest logs are read, up to so many, until one shows a flight.
_TRIES = 3
# Folders that are no aircraft's: the card's own, and those of a year or a month.
_NO_AIRCRAFT = re.compile(r"data_?logs?|logs?|(?:19|20)\d\d(?:[-_ ]?\d\d){0,2}", re.IGNORECASE)


def logs_in(source: Path, fleet: Path) -> list[Path]:
    files = files_under(source) if source.is_dir() else [source]
    texts = [file for file in files if file.suffix.lower() in (".csv", ".gz") and not is_own(file, fleet)]
    return list(filter(is_log, texts))


def look_at_logs(source: Path, logs: list[Path], findings: Findings) -> None:
    root = source
    # Logs that all lie in a folder such as "logs" may have the other tables beside that.
    while len(tops := _tops(root, logs)) == 1 and re.fullmatch(r"(?i).*logs?|garmin", top := min(tops)):
        root /= top
    findings.kind, findings.paths = "garmin", {"path": root}
    by_aircraft = collections.defaultdict(list)
    if all(top and not _NO_AIRCRAFT.fullmatch(top) for top in tops):
        for path in logs:
            by_aircraft[path.relative_to(root).parts[0]].append(path)
        names = ", ".join(list(by_aircraft)[:8]) + ", ..." * (len(by_aircraft) > 8)
        findings.notes.append(f"Each subfolder's logs are taken as one aircraft's: {names}.")
    else:
        findings.aircraft = _one_aircraft(root, logs, tops, findings)
        by_aircraft[findings.aircraft] = logs
    for aircraft, own in by_aircraft.items():
        _look_at_a_flight(aircraft, own, findings)

    findings.conditions = [name for name in findings.required if is_condition(name)]
    # With two engines, each one's power would be a condition of the other's sensors.
    power = [name for name in findings.required if name.lower().endswith("%pwr")]
    findings.conditions += power if len(power) == 1 else []


def _tops(root: Path, logs: list[Path]) -> set[str]:
    """Return the subfolders of ``root`` that hold logs, and ``""`` if it holds some itself."""
    return {"".join(path.relative_to(root).parent.parts[:1]) for path in logs}


def _one_aircraft(root: Path, logs: list[Path], tops: set[str], findings: Findings) -> str:
    airframes = list(map(read_airframe, logs))
    units, idents = (
        {own[key] for own in airframes if own.get(key)} for key in ("system_id", "aircraft_ident")
    )
    if len(units) > 1 or len(idents) > 1 or not all(not top or _NO_AIRCRAFT.fullmatch(top) for top in tops):
        return TO_DO
    folders = [root, *root.parents] if root.is_dir() else root.parents
    name = min(idents, default="") or next(f.name for f in folders if not _NO_AIRCRAFT.fullmatch(f.name))
    name = name.strip() or "aircraft"
    findings.notes.append(
        f"All the logs are taken as one aircraft's, named {name!r} (source.garmin.aircraft)."
    )
    return name


def _look_at_a_flight(aircraft: str, logs: list[Path], findings: Findings) -> None:
    for path in sorted(logs, key=lambda path: -path.stat().st_size)[:_TRIES]:
        try:
            with naming(path):
                if not (opened := open_log(path)):
                    continue
                flown = in_flight(opened, aircraft, Source.model_construct()).frame
        except InputError as error:
            findings.notes.append(str(error))
            continue
        if flown.height:
            sensors = [
                column.name for column in flown if column.name in opened.units and column.is_finite().any()
            ]
            findings.required += [name for name in sensors if name not in findings.required]
            findings.units |= {name: opened.units[name] for name in sensors if opened.units[name]}
            return
    findings.notes.append(f"The longest logs of {aircraft} show no flight.")

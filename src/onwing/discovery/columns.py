"""Which of a candidate's columns mean what, if it is taken as one of the input tables."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from onwing.discovery.candidates import Candidate
from onwing.discovery.times import clock_options, day_options, time_options
from onwing.discovery.words import COLUMN_WORDS, columns_named, words
from onwing.errors import InputError
from onwing.sources.columns import OPTIONAL, REQUIRED, TIMES, long_columns
from onwing.sources.long import is_unit
from onwing.sources.names import fold, plain
from onwing.sources.paths import aircraft_named

_MOST_POSITIONS = 12
# In a table of more rows than this, a column that never repeats is an id or free text.
_FEW_ROWS = 20
_YES_OR_NO = {"0", "1", "TRUE", "FALSE", "YES", "NO", "Y", "N"}
_AIRCRAFT_RULES = (
    *("file", "folder", "{aircraft}/*/*"),
    *(
        rule.replace("_", mark)
        for mark in "_ -"
        for rule in ("{aircraft}_*", "*_{aircraft}.*", "*_{aircraft}_*")
    ),
)


@dataclass
class Match:
    """A candidate taken as one table.

    Attributes
    ----------
    columns : the candidate's name for each of onwing's columns that was found.
    days : for a time whose column has only the time of day, the column of its date.
    keys : further keys that its section of ``fleet.toml`` needs.
    undecided : the columns that could not be settled, each with those, or the pairs, that it might be.
    """

    table: str
    candidate: Candidate
    columns: dict[str, str] = field(default_factory=dict)
    days: dict[str, str] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    undecided: dict[str, Sequence[str | list[str]]] = field(default_factory=dict)

    @property
    def unused(self) -> list[str]:
        used = {*self.columns.values(), *self.days.values()}
        return [name for name in self.candidate.rows.columns if name not in used]

    @property
    def renamed(self) -> dict[str, str | list[str]]:
        """The setting ``columns``."""
        return {
            ours: [self.days[ours], theirs] if ours in self.days else theirs
            for ours, theirs in self.columns.items()
            if ours in self.days or plain(ours) != plain(theirs)
        }

    def values(self, column: str) -> set[str]:
        return self.candidate.values(self.columns[column]) if column in self.columns else set()


# The values that the other candidates have for the aircraft and the system.
Known = dict[str, set[str]]


def match_as(candidate: Candidate, table: str, known: Known) -> Match:
    """Take onwing's own names as they are, and any other only if its name and content leave no choice."""
    match = Match(table, candidate)
    if candidate.problem:
        return match
    wanted = REQUIRED[table] + OPTIONAL.get(table, ())
    own = {plain(name): name for name in candidate.rows.columns}
    match.columns = {ours: own[plain(ours)] for ours in wanted if plain(ours) in own}
    for ours in wanted:
        if ours not in match.columns:
            options = _options(match, ours, known.get(ours, set()))
            if len(options) == 1:
                match.columns[ours] = options[0]
            elif options or (ours in REQUIRED[table] and (table, ours) != ("flights", "flight_id")):
                match.undecided[ours] = options
    _add_days(match)
    _doubt_midnights(match)
    _add_aircraft_rule(match, known.get("aircraft_id", set()))
    if forms := [form for name, form in candidate.date_formats.items() if name in match.columns.values()]:
        match.keys["date_format"] = forms[0]
    whens = [match.columns[ours] for ours in ("start", "end", "time") if ours in match.columns]
    if whens and all(map(_is_named_utc, whens)):
        # It stays so when source.timezone is set for the other tables.
        match.keys["timezone"] = "UTC"
    times = [name for name in match.unused if name in candidate.time_columns]
    others = [name for name in match.unused if name not in times]
    for ours, choices in match.undecided.items():
        match.undecided[ours] = choices or (times if ours in TIMES and times else others)
    return match


def _is_named_utc(name: str) -> bool:
    """A name such as "Time (UTC+2)" is not."""
    return bool({"utc", "gmt", "zulu"} & set(words(name))) and not any(map(str.isdigit, name))


def _add_days(match: Match) -> None:
    for ours in TIMES:
        if (clock := match.columns.get(ours, "")) in match.candidate.clock_columns:
            if len(days := day_options(match.candidate, clock)) == 1:
                match.days[ours] = days[0]
            else:
                del match.columns[ours]
                match.undecided[ours] = [[day, clock] for day in days] or [clock]


def _doubt_midnights(match: Match) -> None:
    """A date alone is midnight, which is wrong if another column has its time of day."""
    for ours in ("start", "end", "time"):
        if (day := match.columns.get(ours, "")) not in match.candidate.day_columns:
            continue
        # Beside onwing's own name, a column that is not named like a time is likelier a duration.
        if clocks := clock_options(match.candidate, match.unused, plain(day) == plain(ours)):
            del match.columns[ours]
            match.undecided[ours] = [*([day, clock] for clock in clocks), day]


def _add_aircraft_rule(match: Match, known: set[str]) -> None:
    """Take the aircraft from the files' names, if most are named after known ones and no column is."""
    column = match.columns.get("aircraft_id", "")
    if plain(column) == plain("aircraft_id") or match.values("aircraft_id") & known:
        return
    for rule in _AIRCRAFT_RULES:
        with contextlib.suppress(InputError):
            names = {fold(aircraft_named(file, rule)) for file in match.candidate.files}
            if 2 * len(names & known) > len(names):
                match.keys["aircraft_from"] = rule
                match.columns.pop("aircraft_id", None)
                match.undecided.pop("aircraft_id", None)
                return


def _options(match: Match, ours: str, known: set[str]) -> list[str]:
    candidate, unused = match.candidate, match.unused
    if ours in TIMES:
        return time_options(candidate, ours, unused)
    # In a table of installations, the serial is that of the part that went on.
    patterns = COLUMN_WORDS.get(ours, [])
    if (match.table, ours) == ("installations", "serial"):
        patterns = [*COLUMN_WORDS["serial_on"], patterns[-1]]
    tiers = columns_named(patterns, candidate.rows.columns)
    suitable = ([n for n in tier if n in unused and _could_hold(match, ours, n)] for tier in tiers)
    named = next(filter(None, suitable), [])
    if not known or (len(named) == 1 and candidate.values(named[0]) & known):
        return named
    return _sharing_values(match, ours, named, known) or named


def _could_hold(match: Match, ours: str, name: str) -> bool:
    candidate = match.candidate
    if candidate.rows.is_empty():
        return True
    if name in candidate.time_columns:
        return False
    values = candidate.values(name)
    if ours == "aircraft_id" and _measures(candidate, name):
        return False
    if ours == "flight_id":
        return candidate.is_key(name)
    if ours == "position":
        return len(values) <= _MOST_POSITIONS and all(len(v) <= 2 or not v.isdigit() for v in values)
    if ours in ("system", "code"):
        return not values <= _YES_OR_NO and not _FEW_ROWS < len(values) == candidate.rows.height
    return bool(values)


def _measures(candidate: Candidate, name: str) -> bool:
    """Say whether a column such as "Unit" has the units of long readings: several, and one a sensor."""
    if not ((long := long_names(candidate.rows.columns)) and is_unit(name)):
        return False
    pairs = pl.DataFrame({"unit": candidate.rows[name], "sensor": candidate.rows[long["sensor"]]})
    return pairs["unit"].n_unique() > 1 and pairs.n_unique() == pairs["sensor"].n_unique()


def long_names(header: list[str]) -> dict[str, str]:
    """Return a header's names for ``sensor`` and ``value``, if it is that of long readings."""
    long = long_columns(header)
    return {long[plain(name)]: name for name in header if plain(name) in long}


def _sharing_values(match: Match, ours: str, named: list[str], known: set[str]) -> list[str]:
    """Return the columns whose values are mostly known ones. Small numbers count only under a fit name."""
    candidate, found = match.candidate, []
    by_name = set(itertools.chain(*columns_named([*COLUMN_WORDS[ours], "id"], candidate.rows.columns)))
    for name in match.unused:
        if name in by_name or name not in candidate.number_columns + candidate.time_columns:
            values = candidate.values(name)
            if 2 * len(values & known) > min(len(values), len(known)):
                found.append(name)
    return [name for name in found if name in named] or found

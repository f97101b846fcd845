"""Which candidate is which input table. Where two readings of the evidence remain, neither is chosen."""

import collections
import re
from dataclasses import dataclass, field

from onwing.discovery.candidates import Candidate
from onwing.discovery.columns import Known, Match, match_as
from onwing.discovery.words import (
    ACTION,
    COLUMN_WORDS,
    DOUBTFUL,
    TABLE_WORDS,
    columns_named,
    letters,
    tables_named,
    without_shared,
    words,
)
from onwing.sources.columns import REQUIRED
from onwing.sources.names import is_identifier


@dataclass
class Tables:
    """``rivals`` holds, for each table that could not be settled, what it might be.

    ``given`` names those that come from elsewhere.
    """

    chosen: dict[str, Match] = field(default_factory=dict)
    rivals: dict[str, list[Match]] = field(default_factory=dict)
    given: tuple[str, ...] = ()

    def mention(self, candidate: Candidate) -> bool:
        matches = [*self.chosen.values(), *(match for each in self.rivals.values() for match in each)]
        return any(match.candidate is candidate for match in matches)

    def is_vacant(self, table: str) -> bool:
        return table not in (*self.chosen, *self.rivals, *self.given)

    def offer(self, table: str, matches: list[Match], sure: bool = True) -> None:
        if matches and self.is_vacant(table):
            if sure and len(matches) == 1 and not _is_doubtful(matches[0]):
                self.chosen[table] = matches[0]
            else:
                self.rivals[table] = matches


def assign(candidates: list[Candidate], simulated: bool = False, logged: bool = False) -> Tables:
    """Go by the candidates' names first, and then by their columns. ``logged`` flights need no table."""
    tables, known = Tables(given=("flights", "readings") if logged else ()), _known_values(candidates)

    def match(candidate: Candidate, table: str) -> Match:
        return match_as(candidate, table, known[candidate])

    named = collections.defaultdict(list)
    for candidate, core in zip(candidates, without_shared([c.name for c in candidates]), strict=True):
        if letters(candidate.name) in TABLE_WORDS or (simulated and candidate.name == "truth"):
            named[letters(candidate.name)].append(match(candidate, letters(candidate.name)))
        elif found := next(filter(_fits, (match(candidate, t) for t in tables_named(core))), None):
            named[found.table].append(found)
    for table, matches in named.items():
        tables.offer(table, _likeliest(matches))

    spoken_for = [found.candidate for matches in named.values() for found in matches]
    for table in ("flights", "failures", "removals", "messages", "readings"):
        left = [c for c in candidates if c not in spoken_for and not tables.mention(c) and not c.problem]
        if tables.is_vacant(table):
            tables.offer(table, [m for c in left if _shows_itself(m := match(c, table))])

    # Without one of these a run would go on, and be wrong if it is there after all.
    left = [c for c in candidates if c not in spoken_for and not tables.mention(c) and not c.problem]
    messages = [found.candidate for found in named["messages"]]
    for table, pool in (("flights", left), ("failures", left + messages), ("removals", left)):
        tables.offer(table, [m for c in pool if _could_be(m := match(c, table))], sure=False)
    for candidate in left:
        # It has a table's name and its aircraft, and perhaps times that could not be recognised.
        for table in tables_named(candidate.name)[:1]:
            if table != "aircraft" and "aircraft_id" in (found := match(candidate, table)).columns:
                tables.offer(table, [found], sure=False)
    _doubt_unlike_systems(tables)
    tables.chosen = {table: tables.chosen[table] for table in REQUIRED if table in tables.chosen}
    return tables


def _known_values(candidates: list[Candidate]) -> dict[Candidate, Known]:
    """Gather for each candidate what the others hold in columns that are plainly the aircraft or system."""
    known: dict[Candidate, Known] = {candidate: collections.defaultdict(set) for candidate in candidates}
    for candidate in candidates:
        for ours in ("aircraft_id", "system"):
            named = next(filter(None, columns_named(COLUMN_WORDS[ours], candidate.rows.columns)), [])
            if len(named) == 1:
                values = candidate.values(named[0])
                for other in known.keys() - {candidate}:
                    known[other][ours] |= values
    return known


def _fits(match: Match) -> bool:
    """Say whether a candidate is shaped like the table that it is named like. A list of codes is not."""
    candidate = match.candidate
    if candidate.problem or (candidate.rows.is_empty() and not match.undecided):
        return True
    if match.table == "aircraft":
        return "aircraft_id" in match.columns and candidate.is_key(match.columns["aircraft_id"])
    if match.table == "readings" and not _sensors(match):
        return False
    return len(candidate.time_columns + candidate.clock_columns) >= (2 if match.table == "flights" else 1)


def _sensors(match: Match) -> list[str]:
    return [n for n in match.unused if n in match.candidate.number_columns and not is_identifier(n)]


def _likeliest(matches: list[Match]) -> list[Match]:
    """Onwing's own name beats any other, unless the other has the same columns and may be more of it."""
    own = [match for match in matches if letters(match.candidate.name) == match.table]
    own = [match for match in own if not match.candidate.problem] or own
    headers = [set(match.candidate.rows.columns) for match in own]
    alike = [m for m in matches if m in own or set(m.candidate.rows.columns) in headers]
    return alike or [match for match in matches if not _is_doubtful(match)] or matches


def _is_doubtful(match: Match) -> bool:
    candidate = match.candidate
    if letters(candidate.name) == match.table:
        return False
    if candidate.problem or re.search(DOUBTFUL, " ".join(words(candidate.name))):
        return True
    actions = columns_named([ACTION], candidate.rows.columns)[0] if match.table == "removals" else []
    return not re.search("remov|replac", candidate.name.lower()) and any(
        len(candidate.values(name)) > 1 for name in actions
    )


def _shows_itself(match: Match) -> bool:
    """Say whether a candidate's columns alone say what it is, as "Removal date" does."""
    if match.undecided.keys() & set(REQUIRED[match.table]):
        return False
    if match.table == "readings":
        return 2 * len(_sensors(match)) > len(match.unused)
    headings = [" ".join(words(name)) for name in match.columns.values()]
    hinted = {table for table in ("failures", "removals") for h in headings if table in tables_named(h)}
    return len(hinted) < 2 and any(match.table in tables_named(heading) for heading in headings)


def _could_be(match: Match) -> bool:
    needed = {"start", "end"} if match.table == "flights" else {"system"}
    return _fits(match) and needed <= match.columns.keys()


def _doubt_unlike_systems(tables: Tables) -> None:
    """If failures name chapters and removals name parts, no removal would renew what fails."""
    failures, removals = (tables.chosen.get(table) for table in ("failures", "removals"))
    if not (failures and removals and failures.values("system") and removals.values("system")):
        return
    match = removals if "system" in removals.renamed else failures
    unlike = failures.columns["system"] != removals.columns["system"] and "system" in match.renamed
    if unlike and failures.values("system").isdisjoint(removals.values("system")):
        match.undecided["system"] = [match.columns["system"], *match.unused]
        del match.columns["system"]

"""Names in the settings, in which ``*`` stands for any text."""

import re
from collections.abc import Iterable, Mapping

from onwing.sources.names import sensor_key


def matches(pattern: str, name: str) -> bool:
    """Compare as sensors' names are compared. Brackets and ``?`` are ordinary characters."""
    first, *rest = sensor_key(pattern).split("*")
    text = sensor_key(name)
    if not rest:
        return text == first
    place = len(first)
    for piece in rest[:-1]:
        if (found := text.find(piece, place)) < 0:
            return False
        place = found + len(piece)
    return text.startswith(first) and text[place:].endswith(rest[-1])


def starred(pattern: str, name: str) -> str:
    """Return what a pattern's one ``*`` stands for in a name, as spelled there; empty if it does not fit."""
    before, after = (
        r"[\s_]+".join(map(re.escape, re.split(r"[\s_]+", piece))) for piece in pattern.strip().split("*")
    )
    found = re.fullmatch(f"{before}(.+?){after}", name.strip(), re.IGNORECASE)
    return found[1].strip(" _") if found else ""


def claimants(patterns: Mapping[str, Iterable[str]], name: str) -> list[str]:
    """Return the keys whose patterns match a name. A pattern gives way to a narrower one that it covers."""
    found = [(key, pattern) for key, own in patterns.items() for pattern in own if matches(pattern, name)]
    narrowest = (
        key
        for key, pattern in found
        if not any(matches(pattern, other) and not matches(other, pattern) for _, other in found)
    )
    return list(dict.fromkeys(narrowest))

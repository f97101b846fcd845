"""All that the records say of one position between two flights."""

import math
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

from onwing.parts.proposals import suggested_key
from onwing.parts.reasons import OTHER, SCHEDULED, UNLISTED
from onwing.star import LEAD_IN

# A row of ``stops.sql``.
Filing = dict[str, Any]
# An aircraft and a position.
Place = tuple[str, str]
# A place, the sequence of the flight before, and a time that tells apart the stops before the flight log.
StopKey = tuple[Place, int, float]


def stop_key(filing: Filing) -> StopKey:
    lead_in = LEAD_IN // timedelta(microseconds=1)
    is_old = filing["sequence"] == 0 and filing["time"] < (filing["takeoff"] or -math.inf) - lead_in
    return (
        (filing["aircraft_id"], filing["position"]),
        filing["sequence"],
        filing["time"] if is_old else math.inf,
    )


@dataclass(frozen=True)
class Stop:
    """Times are in microseconds.

    Attributes
    ----------
    flown_until, takeoff, landing : the end of the flight before, and the start and end of the next.
    off, on, age : the serials that came off and went on, and the latter's age, where the records give them.
    lent : whether the reason says that the part came off sound, for use elsewhere.
    """

    key: StopKey
    time: int
    usage: float
    flown_until: float
    takeoff: float
    landing: float
    kinds: frozenset[str]
    off: str | None
    on: str | None
    age: float | None
    failed: bool
    scheduled: bool
    lent: bool

    @classmethod
    def of(cls, filings: list[Filing]) -> Self:
        filings = sorted(filings, key=lambda filing: filing["time"])
        first, key = filings[0], stop_key(filings[0])

        def stated(name: str, order: int) -> Any:
            return next((own[name] for own in filings[::order] if own[name] is not None), None)

        def moment(name: str, default: float) -> float:
            return key[2] if key[2] < math.inf else default if first[name] is None else first[name]

        return cls(
            key,
            first["time"],
            first["usage"],
            moment("flown_until", -math.inf),
            moment("takeoff", math.inf),
            moment("landing", math.inf),
            frozenset(own["kind"] for own in filings),
            stated("serial", 1),
            stated("serial_on", -1),
            stated("age", -1),
            any(own["failed"] for own in filings),
            any(own["class"] == SCHEDULED for own in filings),
            any(map(_is_lent, filings)),
        )

    @property
    def place(self) -> Place:
        return self.key[0]

    @property
    def sequence(self) -> int:
        return self.key[1]

    @property
    def before_log(self) -> bool:
        return self.key[2] < math.inf


def _is_lent(filing: Filing) -> bool:
    if filing["class"] == UNLISTED:
        return suggested_key(filing["reason"] or "") == OTHER
    return filing["class"] == OTHER

"""The star schema, which is joined once for the whole fleet."""

from onwing.tables.inputs import AGE_ON, CODE, END, HELD_OUT, REASON, RUN_TO_FAILURE, SERIAL, START, WHEN
from onwing.tables.schema import AIRCRAFT_ID, FLIGHT_ID, POSITION, SENSOR, SYSTEM, Column, Table

_EVENT_COLUMNS = (
    Column("known_at", "time", "When it was first filed; never before `time`"),
    Column("flight_id", "text", "The last flight that started before it", nullable=True),
    Column("sequence", "integer", "That flight's sequence; 0 before the first flight", low=0),
)
BLOCK_COLUMNS = (
    Column("key", "integer", "A hash of all that its rows are made from"),
    Column("block", "text", "The block that it is stored in"),
)
_EVENT_REFERENCES = {"aircraft_id": "aircraft", "flight_id": "flights", "system": "systems"}


STAR_TABLES = (
    Table(
        "flights",
        "star",
        "one flight (dimension)",
        (
            AIRCRAFT_ID,
            FLIGHT_ID,
            START,
            END,
            Column("usage", "number", "The aircraft's total hours or cycles at the flight's end", low=0),
            Column("sequence", "integer", "1 for the aircraft's first flight, and so on", low=1),
            Column("date", "date", "The UTC date of its start"),
        ),
        key=("flight_id",),
        references={"aircraft_id": "aircraft", "date": "dates"},
    ),
    Table(
        "aircraft",
        "star",
        "one aircraft (dimension)",
        (AIRCRAFT_ID, HELD_OUT, RUN_TO_FAILURE),
        key=("aircraft_id",),
        others="`attribute:NAME` for each attribute",
    ),
    Table(
        "systems",
        "star",
        "one position of one system (dimension)",
        (SYSTEM, POSITION, Column("ata", "text", "Its ATA chapter, from the settings", nullable=True)),
        key=("system", "position"),
        may_be_empty=True,
    ),
    Table(
        "sensors",
        "star",
        "one sensor (dimension)",
        (
            SENSOR,
            Column("valid", "integer", "Its valid values within flights", low=0),
            Column("invalid", "integer", "NaN, infinite, sentinel and unreadable values left out", low=0),
        ),
        key=("sensor",),
    ),
    Table(
        "dates",
        "star",
        "one UTC day from the first flight to the last (dimension)",
        (
            Column("date", "date", "The day"),
            Column("year", "integer", "Its year"),
            Column("month", "integer", "Its month", low=1, high=12),
            Column("weekday", "integer", "1 for Monday", low=1, high=7),
        ),
        key=("date",),
    ),
    Table(
        "readings",
        "star",
        "one aircraft's readings at one time within a flight (fact)",
        (AIRCRAFT_ID, FLIGHT_ID, WHEN),
        references={"flight_id": "flights"},
        others="one per sensor: null unless valid",
        in_blocks=True,
        hides_nan=True,
    ),
    Table(
        "reading_blocks",
        "star",
        "one flight, or stop between flights, that has readings; for the next run",
        (Column("flight_id", "text", "The flight; null for a stop", nullable=True), *BLOCK_COLUMNS),
        key=("key",),
        may_be_empty=True,
    ),
    Table(
        "reading_counts",
        "star",
        "one aircraft that has readings",
        (
            AIRCRAFT_ID,
            Column("in_flights", "integer", "The times at which it has readings within flights", low=0),
            Column("outside_flights", "integer", "Those outside flights, which are not used", low=0),
            Column("hours_ahead", "number", "How far its readings seem ahead of its flights", nullable=True),
            Column("seen_in_flight", "text", "A flight that shows that offset", nullable=True),
        ),
        key=("aircraft_id",),
        references={"aircraft_id": "aircraft"},
        rules={
            "readings and flights are on one clock (if one table is in local time and the other in UTC, "
            "set source.timezone and end the UTC times in Z, or else correct the times)": (
                "hours_ahead IS NOT NULL"
            )
        },
        may_be_empty=True,
    ),
    Table(
        "failures",
        "star",
        "one failure (fact)",
        (
            AIRCRAFT_ID,
            SYSTEM,
            POSITION,
            WHEN,
            *_EVENT_COLUMNS,
            SERIAL,
            Column("repair_sequence", "integer", "The sequence of its repair, or its own", low=0),
        ),
        key=("aircraft_id", "system", "position", "time", "serial"),
        references=_EVENT_REFERENCES,
        may_be_empty=True,
    ),
    Table(
        "removals",
        "star",
        "one removal (fact)",
        (
            AIRCRAFT_ID,
            SYSTEM,
            POSITION,
            WHEN,
            *_EVENT_COLUMNS,
            SERIAL,
            REASON,
            Column("is_repair", "boolean", "Whether it is a failure's repair, or itself the failure"),
            Column("class", "text", "failure, scheduled, no fault found, other, unlisted or unrecorded"),
        ),
        references=_EVENT_REFERENCES,
        may_be_empty=True,
    ),
    Table(
        "installations",
        "star",
        "one record of a part going on (fact)",
        (AIRCRAFT_ID, SYSTEM, POSITION, WHEN, *_EVENT_COLUMNS, SERIAL, AGE_ON),
        references=_EVENT_REFERENCES,
        may_be_empty=True,
    ),
    Table(
        "parts",
        "star",
        "one part's stay in one place, as it is known now; no feature is taken from it",
        (
            AIRCRAFT_ID,
            SYSTEM,
            POSITION,
            Column("first_sequence", "integer", "The sequence of its first flight there", low=1),
            Column("last_sequence", "integer", "That of its last, so far", low=1),
            SERIAL,
            Column("known_by", "text", "What gave the serial: went on, handover or came off", nullable=True),
            Column("starting_age", "number", "Its age when it went on, if known", nullable=True, low=0),
            Column("age", "number", "Its age after that last flight", nullable=True, low=0),
            Column("ended_by", "text", "failure or removal; null if it is still on", nullable=True),
        ),
        key=("aircraft_id", "system", "position", "first_sequence"),
        may_be_empty=True,
    ),
    Table(
        "starting_ages",
        "star",
        "one change in the age at which a part is thought to have gone on; with no row, that is 0",
        (
            AIRCRAFT_ID,
            SYSTEM,
            POSITION,
            Column("sequence", "integer", "The flight after which it went on", low=0),
            Column("known_at", "time", "When the records first gave this age"),
            Column("age", "number", "Its age then; null if unknown", nullable=True, low=0),
        ),
        key=("aircraft_id", "system", "position", "sequence", "known_at"),
        may_be_empty=True,
    ),
    Table(
        "messages",
        "star",
        "one fault message (fact)",
        (
            AIRCRAFT_ID,
            WHEN,
            CODE,
            Column("flight_id", "text", "The first flight by whose end it was known", nullable=True),
            POSITION,
        ),
        references={"aircraft_id": "aircraft", "flight_id": "flights"},
        may_be_empty=True,
    ),
)

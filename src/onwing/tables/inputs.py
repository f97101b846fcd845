"""The tables that ``extract`` publishes: the input, typed."""

from onwing.tables.schema import AIRCRAFT_ID, FLIGHT_ID, HORIZON, POSITION, SENSOR, SYSTEM, Column, Table

START = Column("start", "time", "When the flight began")
END = Column("end", "time", "When the flight ended")
WHEN = Column("time", "time", "When it happened")
SERIAL = Column("serial", "text", "The part's serial number", nullable=True)
SERIAL_ON = Column("serial_on", "text", "The serial of the part that went on in its place", nullable=True)
AGE_ON = Column("age", "number", "The usage that the part had when it went on", nullable=True, low=0)
REASON = Column("reason", "text", "Why the part was removed", nullable=True)
RECORDED_AT = Column("recorded_at", "time", "When the record was filed, if later", nullable=True)
CODE = Column("code", "text", "The fault code")
HELD_OUT = Column("held_out", "boolean", "A benchmark's test aircraft: forecast, never trained on")
RUN_TO_FAILURE = Column("run_to_failure", "boolean", "Its record is known to end in its failure")

_TABLE = Column("table", "text", "The input table")
_LIKELY_FLIGHT = Column(
    "flight_id", "text", "Its flight when it was read, if any; `star` decides", nullable=True
)
_SOURCE = Column("source", "text", "The file")
_ROW = Column("row", "integer", "The row in that file, counting titles and the header", low=1)
_KNOWN_AIRCRAFT = {"aircraft_id": "input_aircraft"}

INPUT_TABLES = (
    Table(
        "input_flights",
        "extract",
        "one flight",
        (FLIGHT_ID, AIRCRAFT_ID, START, END, _SOURCE, _ROW),
        key=("flight_id",),
        rules={
            "no flight ends before it starts": '"end" < start',
            # A mistyped month or year would add hours in which nothing failed.
            "no flight lasts more than 7 days": 'epoch("end") - epoch(start) > 7 * 86400',
            "an aircraft's flights do not overlap": """flight_id IN (
                SELECT flight_id FROM input_flights QUALIFY start < max("end") OVER (
                    PARTITION BY aircraft_id ORDER BY start, "end"
                    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))""",
        },
    ),
    Table(
        "input_readings",
        "extract",
        "one row of readings, with its aircraft and sensors spelled as in its source",
        (AIRCRAFT_ID, _LIKELY_FLIGHT, WHEN),
        others="one per sensor: null if blank, NaN if invalid",
        in_blocks=True,
    ),
    Table(
        "input_stretches",
        "extract",
        "one run of an aircraft's readings, from one source, within a UTC day and without a long pause",
        (
            AIRCRAFT_ID,
            Column("first", "time", "The time of its first row"),
            Column("last", "time", "The time of its last row"),
            _SOURCE,
            Column("written", "text", "The aircraft, as the source spells it"),
            Column("shard", "text", "The file of `input_readings` that holds it"),
            Column("offset", "integer", "The rows before it in that file", low=0),
            Column("rows", "integer", "Its rows", low=1),
            Column("times", "integer", "The different times among them", low=1),
            _LIKELY_FLIGHT,
            Column("width", "integer", "That file's columns", low=2),
            Column("content", "integer", "A hash of its rows"),
        ),
        references=_KNOWN_AIRCRAFT,
        may_be_empty=True,
    ),
    Table(
        "input_stamps",
        "extract",
        "one source of readings, as it was when it was read",
        (
            _SOURCE,
            Column("stamp", "text", "What tells the next run whether it has changed"),
            Column("sorted_with", "text", "The first of the sources that it was sorted with", nullable=True),
            Column("sensors", "text", "Its sensors, as a JSON list"),
            Column("ignored", "text", "Likewise, the columns and sensors that were left out"),
            Column("units", "text", "Likewise, pairs of a sensor and a unit that long readings give it"),
        ),
        key=("source",),
        may_be_empty=True,
    ),
    Table(
        "input_logged_flights",
        "extract",
        "one flight that a log of readings shows",
        (FLIGHT_ID, AIRCRAFT_ID, START, END, _SOURCE, _ROW),
        may_be_empty=True,
    ),
    Table(
        "input_failures",
        "extract",
        "one failure",
        (AIRCRAFT_ID, SYSTEM, POSITION, WHEN, SERIAL, SERIAL_ON, RECORDED_AT, _SOURCE, _ROW),
        references=_KNOWN_AIRCRAFT,
        may_be_empty=True,
    ),
    Table(
        "input_removals",
        "extract",
        "one removal",
        (AIRCRAFT_ID, SYSTEM, POSITION, WHEN, REASON, SERIAL, SERIAL_ON, RECORDED_AT, _SOURCE, _ROW),
        references=_KNOWN_AIRCRAFT,
        may_be_empty=True,
    ),
    Table(
        "input_installations",
        "extract",
        "one part that went on",
        (AIRCRAFT_ID, SYSTEM, POSITION, WHEN, SERIAL, AGE_ON, RECORDED_AT, _SOURCE, _ROW),
        references=_KNOWN_AIRCRAFT,
        may_be_empty=True,
    ),
    Table(
        "input_messages",
        "extract",
        "one fault message",
        (AIRCRAFT_ID, POSITION, WHEN, CODE, RECORDED_AT, _SOURCE, _ROW),
        references=_KNOWN_AIRCRAFT,
        may_be_empty=True,
    ),
    Table(
        "input_aircraft",
        "extract",
        "one aircraft that has flights or is in the aircraft table",
        (
            AIRCRAFT_ID,
            Column("listed", "boolean", "Whether the aircraft table names it"),
            HELD_OUT,
            RUN_TO_FAILURE,
        ),
        key=("aircraft_id",),
        others="`attribute:NAME` for each attribute",
    ),
    Table(
        "input_sensors",
        "extract",
        "one sensor that was read or is required",
        (
            SENSOR,
            Column("valid", "integer", "Its valid values", low=0),
            Column("required", "boolean", "Whether `sensors.required` names it"),
        ),
        key=("sensor",),
        rules={"every sensor in sensors.required has a valid value": "required AND valid = 0"},
    ),
    Table(
        "input_truth",
        "extract",
        "a simulator's true expected failures after one flight; read only to score",
        (
            AIRCRAFT_ID,
            SYSTEM,
            FLIGHT_ID,
            HORIZON,
            Column("expected", "number", "Expected failures", low=0),
            Column("remaining", "number", "The life to expect of the part, if it is left on", True, low=0),
        ),
        key=("aircraft_id", "system", "flight_id", "horizon"),
        may_be_empty=True,
    ),
    Table(
        "input_test_life",
        "extract",
        "a benchmark's test aircraft; read only to score",
        (AIRCRAFT_ID, Column("remaining", "number", "Its usage left after its last flight", low=0)),
        key=("aircraft_id",),
        references=_KNOWN_AIRCRAFT,
        may_be_empty=True,
    ),
    Table(
        "sources",
        "extract",
        "one file that was read for one table",
        (
            _TABLE,
            _SOURCE,
            Column("rows", "integer", "Its rows, empty ones aside", low=0),
            Column("rejected", "integer", "Those listed in `rejects`", low=0),
        ),
        key=("table", "source"),
        rules={
            "every input table has rows below its header": (
                '"table" IN (SELECT "table" FROM sources GROUP BY ALL HAVING sum(rows) = 0)'
            )
        },
    ),
    Table(
        "rejects",
        "extract",
        "one input row that could not be read, or not in full",
        (_TABLE, _SOURCE, _ROW, Column("reason", "text", "What is wrong with it")),
        rules={
            "every flight, failure, removal and aircraft record can be read": (
                "\"table\" NOT IN ('readings', 'messages')"
            )
        },
        may_be_empty=True,
    ),
)

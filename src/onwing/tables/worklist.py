"""The worklist, the evidence behind it, and what was advised before."""

from dataclasses import replace

from onwing.tables.schema import AIRCRAFT_ID, FLIGHT_ID, HORIZON, POSITION, SENSOR, SYSTEM, Column, Table

_PART = (AIRCRAFT_ID, SYSTEM, POSITION)
_KEY = ("aircraft_id", "system", "position")
_CHANCES = "`probability_20` and so on: the chance of a failure within each horizon"

_ACTION = Column("action", "text", "replace, inspect, watch, ok or not scored")
_LIFE = (
    Column("remaining", "number", "The usage to expect until it fails, up to the cap", True, low=0),
    Column("lower", "number", "The interval's lower end", nullable=True, low=0),
    Column("upper", "number", "The interval's upper end", nullable=True, low=0),
)
_AGE = Column("age", "number", "The part's age in usage, if it is known", nullable=True, low=0)
_EVIDENCE = (
    Column("horizon", "integer", "The horizon of the rule and the drivers", nullable=True, low=1),
    Column("rule_id", "text", "The tree's rule for this part at that horizon", nullable=True),
    Column("rule", "text", "Its condition, with this part's values beside the thresholds", nullable=True),
    Column("rule_probability", "number", "The chance of a failure by that rule", True, low=0, high=1),
    Column("rule_agrees", "boolean", "Whether that is near the champion's chance", nullable=True),
    Column("drivers", "text", "The sensors and records that raised the champion's estimate", nullable=True),
)
_INPUTS = Column("inputs", "text", "The champion's inputs, as JSON", nullable=True)
_SOURCE = (
    Column("flight_id", "text", "The aircraft's last flight", nullable=True),
    Column("as_of", "time", "When that ended", nullable=True),
    Column("model", "text", "The version of the system's models", nullable=True),
)
_ADVICE = (
    _ACTION,
    Column("reason", "text", "Why"),
    Column("due", "date", "When `due_in` will have been flown, at the aircraft's recent use", nullable=True),
    Column("due_in", "number", "The usage until it should come off", nullable=True, low=0),
    *_LIFE,
    _AGE,
    *_EVIDENCE,
    Column("data_age", "number", "Days since the aircraft's last flight", nullable=True, low=0),
    *_SOURCE,
)
_DATA = Column("data", "integer", "A hash of the aircraft's flights, readings and messages")
_RECORDS = Column("records", "integer", "A hash of the part's records up to the last flight")
_SETTINGS = Column("settings", "text", "Names the file of the settings in `history/settings`")
_RENEWED = Column("renewed_at", "time", "When the part had last been renewed", nullable=True)

WORKLIST_TABLES = (
    Table(
        "trained_ranges",
        "train",
        "one sensor's mean in the flights that a system's models were trained on",
        (SYSTEM, SENSOR, Column("low", "number", "The lowest"), Column("high", "number", "The highest")),
        key=("sensor",),
        may_be_empty=True,
    ),
    Table(
        "evidence",
        "forecast",
        "one scored part",
        (
            *_PART,
            _AGE,
            Column("flown", "number", "Its age, or the usage since it was first seen", low=0),
            *_EVIDENCE,
            Column("warning", "text", "Sensors that were silent, stuck or out of the trained range", True),
            _INPUTS,
        ),
        key=_KEY,
        may_be_empty=True,
    ),
    Table(
        "worklist",
        "worklist",
        "one part in service, the most urgent first",
        (
            *_PART,
            *_ADVICE,
            Column("was", "text", "The action in the last run", nullable=True),
            Column("change", "text", "new, worse, better or cleared, since then", nullable=True),
            Column("cause", "text", "What has changed beneath it", nullable=True),
        ),
        key=_KEY,
        rules={
            "every action is one of the five": (
                "action NOT IN ('replace', 'inspect', 'watch', 'ok', 'not scored')"
            ),
            "no part is ok without a forecast": "action = 'ok' AND (remaining IS NULL OR rule IS NULL)",
        },
        may_be_empty=True,
        others=_CHANCES,
    ),
    Table(
        "worklist_basis",
        "worklist",
        "one line of the worklist, in its order; for the next run",
        (
            *_PART,
            _DATA,
            _RECORDS,
            Column("all_records", "integer", "A hash of all its records"),
            _SETTINGS,
            _RENEWED,
        ),
        may_be_empty=True,
    ),
    Table(
        "flight_hashes",
        "worklist",
        "one flight, by which a correction of its readings is told; for the next run",
        (FLIGHT_ID, Column("readings", "integer", "A hash of its sensors' means")),
        key=("flight_id",),
        in_blocks=True,
    ),
    Table(
        "alerts",
        "worklist",
        "one alert, with its line of the worklist as it was then",
        (
            Column("alert_id", "text", "The alert"),
            Column("raised_at", "time", "When it was raised"),
            *_PART,
            *_ADVICE,
            _INPUTS,
            _DATA,
            _RECORDS,
            _SETTINGS,
            Column("flight_start", "time", "When the last flight began"),
            _RENEWED,
            Column("closed_at", "time", "When it was closed", nullable=True),
            Column("closed_as", "text", "it was renewed, it cleared, or it left the records", nullable=True),
            Column("failed", "boolean", "Whether the part has failed since", nullable=True),
            Column("flown_since", "number", "Its usage since, up to any failure or removal", True, low=0),
        ),
        key=("alert_id",),
        may_be_empty=True,
        others=_CHANCES,
    ),
    Table(
        "past_forecasts",
        "worklist",
        "one forecast, as it was issued, at one horizon",
        (
            Column("issued_at", "time", "When it was issued"),
            *_PART,
            *_SOURCE,
            _ACTION,
            *(replace(column, nullable=False) for column in _LIFE),
            HORIZON,
            Column("probability", "number", "The chance of a failure within the horizon", low=0, high=1),
        ),
        may_be_empty=True,
        in_blocks=True,
    ),
    Table(
        "track_record",
        "worklist",
        "the past forecasts of one system, horizon and action",
        (
            SYSTEM,
            HORIZON,
            _ACTION,
            Column("forecasts", "integer", "How many were issued: one for each part and flight", low=1),
            Column("followed", "number", "Those followed up; one cut short counts in part", low=0),
            Column("predicted", "number", "Their mean chance of a failure", nullable=True, low=0),
            Column("observed", "number", "The share that a failure followed", nullable=True, low=0),
        ),
        key=("system", "horizon", "action"),
        may_be_empty=True,
    ),
)

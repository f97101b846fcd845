"""Each system's models of failure counts, with their rules, scores and forecasts."""

from onwing.tables.schema import AIRCRAFT_ID, FLIGHT_ID, HORIZON, POSITION, SENSOR, SYSTEM, Column, Table

_LEARNER = Column("learner", "text", "mean, age, ingpret, ingpret_boost or xgboost")
_RULE_ID = Column("rule_id", "text", "The rule, within its system and horizon")
_INTERVAL_RULE = {"lower is at most upper": "lower > upper"}


def _estimate(nullable: bool) -> tuple[Column, ...]:
    return (
        Column("expected", "number", "Expected failures within the horizon", nullable, low=0),
        Column("lower", "integer", "The interval's lower end", nullable, low=0),
        Column("upper", "integer", "The interval's upper end", nullable, low=0),
        Column("probability", "number", "The chance of at least one failure", nullable, low=0, high=1),
    )


MODEL_TABLES = (
    Table(
        "models",
        "train",
        "one learner fitted for one system and horizon",
        (
            SYSTEM,
            HORIZON,
            _LEARNER,
            Column("champion", "boolean", "Whether it is the one in use"),
            Column("rmse", "number", "Its pooled RMSE in the cross-validation that chose", low=0),
            Column("model", "text", "The model and its calibration, as JSON"),
        ),
        key=("horizon", "learner"),
        rules={
            "each horizon has one champion": (
                "horizon IN (SELECT horizon FROM models GROUP BY ALL HAVING count_if(champion) <> 1)"
            )
        },
        may_be_empty=True,
    ),
    Table(
        "rules",
        "train",
        "one leaf of the INGPRET tree, or the rule `new` for a part that has not flown",
        (
            SYSTEM,
            HORIZON,
            _RULE_ID,
            Column("text", "text", "The rule as one sentence"),
            Column("condition", "text", "Its condition, in words"),
            Column("sql", "text", "The same, for DuckDB: it selects the rule's rows of `rule_inputs`"),
            *_estimate(nullable=False),
            Column("support", "integer", "The training flights behind it", low=0),
            Column("aircraft", "integer", "The aircraft that flew those", low=0),
            Column("failures", "integer", "The failures that came within the horizon of one of them", low=0),
            Column("signs", "text", "The main sensors' median departures in those flights", nullable=True),
            Column("recurrence", "text", "The share of folds whose tree used each of its sensors", True),
        ),
        key=("horizon", "rule_id"),
        rules=_INTERVAL_RULE
        | {"each aircraft and failure has a flight": "greatest(aircraft, failures) > support"},
        may_be_empty=True,
    ),
    Table(
        "branches",
        "train",
        "one node of the INGPRET tree, other than its root",
        (
            SYSTEM,
            HORIZON,
            Column("node", "integer", "The node; the root is 0", low=1),
            Column("parent", "integer", "The node above it", low=0),
            Column("condition", "text", "What leads from there to here"),
            Column("rule_id", "text", "The rule, if it is a leaf", nullable=True),
        ),
        key=("horizon", "node"),
        may_be_empty=True,
    ),
    Table(
        "health_index",
        "train",
        "one of the signals that make up a system's health index",
        (
            SYSTEM,
            SENSOR,
            Column("statistic", "text", "`mean` or `scatter`, the standard deviation, within a flight"),
            Column("direction", "text", "Whether it `rises` or `falls` with wear"),
            Column("share", "number", "Its share of the index's variance", low=0, high=1),
            Column("weight", "number", "What one unit of its departure adds to the index"),
            Column("unit", "text", "The sensor's unit", nullable=True),
        ),
        key=("sensor", "statistic"),
        may_be_empty=True,
    ),
    Table(
        "scores",
        "evaluate",
        "one metric of one learner",
        (
            SYSTEM,
            Column("target", "text", "`failures_20` and so on, or `remaining_life`"),
            Column("protocol", "text", "`by_aircraft`, or `test_set` for a benchmark's split"),
            Column("learner", "text", "A learner, `champion`, or a simulated fleet's `best_possible`"),
            Column("metric", "text", "See [Scores](method.md#scores)"),
            Column("mean", "number", "Its mean over the repeats"),
            Column("std", "number", "Its standard deviation over the repeats; null for one", True, low=0),
        ),
        key=("target", "protocol", "learner", "metric"),
        rules={
            "no error or size is negative": "mean < 0 AND metric !~ 'ev|bias|.*r2|.*likelihood'",
            "EV is at most 100": "metric = 'ev' AND mean > 100",
            "coverage is a share": "metric LIKE '%coverage%' AND mean > 1",
        },
        may_be_empty=True,
    ),
    Table(
        "reliability",
        "evaluate",
        "one band of the champion's probability, on held-out aircraft",
        (
            SYSTEM,
            HORIZON,
            Column("predicted", "number", "The mean probability given", low=0, high=1),
            Column("observed", "number", "The share that failed", low=0, high=1),
            Column("flights", "number", "Flights in the band, per repeat", low=0),
        ),
        may_be_empty=True,
    ),
    Table(
        "forecast",
        "forecast",
        "one part in service, at one horizon",
        (
            AIRCRAFT_ID,
            SYSTEM,
            POSITION,
            HORIZON,
            Column("as_of", "time", "The end of the aircraft's last flight", nullable=True),
            *_estimate(nullable=True),
            Column("rule_id", "text", "The tree's rule for this part", nullable=True),
            Column("status", "text", "scored, new part, check data or not scored"),
            Column("reason", "text", "Why; for a part that is scored, any caution", nullable=True),
        ),
        key=("aircraft_id", "position", "horizon"),
        references={"aircraft_id": "aircraft"},
        rules={
            **_INTERVAL_RULE,
            "a part has numbers exactly when it was scored": (
                "(status = 'not scored') <> (expected + lower + upper + probability IS NULL)"
            ),
            "a scored part names one of its system's rules": """status <> 'not scored' AND NOT EXISTS (
                SELECT 1 FROM rules r WHERE r.horizon = t.horizon AND r.rule_id = t.rule_id)""",
            "any status but scored has a reason": "status <> 'scored' AND reason IS NULL",
            "the probability is at most the expected count": "probability > expected",
            "the probability never falls as the horizon grows": """EXISTS (
                SELECT 1 FROM forecast f WHERE f.aircraft_id = t.aircraft_id AND f.position = t.position
                AND f.horizon < t.horizon AND f.probability > t.probability)""",
        },
        may_be_empty=True,
    ),
    Table(
        "rule_inputs",
        "forecast",
        "one part after one flight",
        (AIRCRAFT_ID, SYSTEM, POSITION, FLIGHT_ID),
        key=("flight_id", "position"),
        may_be_empty=True,
        others="one column for each input that the system's rules name, fitted ones included",
    ),
    Table(
        "wear_curves",
        "forecast",
        "one part after one flight, in the order of `rule_inputs`; for the next run",
        (
            SYSTEM,
            Column("life", "integer", "A hash of all that the wear curve takes from the part's life"),
            Column("remaining", "number", "The life left by the wear curve, in typical lives", nullable=True),
            Column("doubt", "number", "The doubt in that", nullable=True),
        ),
        may_be_empty=True,
    ),
)

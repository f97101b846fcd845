"""Remaining life: its models and its estimates. Its labels and scores are with the other targets'."""

from onwing.tables.schema import AIRCRAFT_ID, FLIGHT_ID, POSITION, SYSTEM, Column, Table

_WITHIN = {"the estimate lies within its interval": "remaining < lower OR remaining > upper"}


def _estimate(nullable: bool) -> tuple[Column, ...]:
    return (
        Column("remaining", "number", "The usage to expect until it fails, up to the cap", nullable, low=0),
        Column("lower", "number", "The interval's lower end", nullable, low=0),
        Column("upper", "number", "The interval's upper end", nullable, low=0),
    )


LIFE_TABLES = (
    Table(
        "life_models",
        "train",
        "one learner of one system's remaining life",
        (
            SYSTEM,
            Column("learner", "text", "See [Remaining life](method.md#learners-of-remaining-life)"),
            Column("champion", "boolean", "Whether it is the one in use"),
            Column("rmse", "number", "Its pooled RMSE in the cross-validation that chose", low=0),
            Column("model", "text", "The model and its intervals, as JSON"),
        ),
        key=("learner",),
        rules={"there is one champion": "(SELECT count_if(champion) FROM life_models) <> 1"},
        may_be_empty=True,
    ),
    Table(
        "life_checks",
        "evaluate",
        "one of a sample of flights before a failure, as the champion saw it without that aircraft",
        (
            AIRCRAFT_ID,
            SYSTEM,
            POSITION,
            FLIGHT_ID,
            Column("actual", "number", "The remaining life, up to the cap", low=0),
            Column("predicted", "number", "The estimate", low=0),
        ),
        key=("flight_id", "position"),
        may_be_empty=True,
    ),
    Table(
        "remaining_life",
        "forecast",
        "one part in service",
        (
            AIRCRAFT_ID,
            SYSTEM,
            POSITION,
            Column("as_of", "time", "The end of the aircraft's last flight", nullable=True),
            *_estimate(nullable=True),
            Column("status", "text", "As in `forecast`"),
            Column("reason", "text", "As in `forecast`", nullable=True),
        ),
        key=("aircraft_id", "position"),
        references={"aircraft_id": "aircraft"},
        rules={
            **_WITHIN,
            "a part has numbers exactly when it was scored": (
                "(status = 'not scored') <> (remaining + lower + upper IS NULL)"
            ),
        },
        may_be_empty=True,
    ),
    Table(
        "life_so_far",
        "forecast",
        "one flight of a part that is flying now, as today's champion sees it",
        (
            AIRCRAFT_ID,
            SYSTEM,
            POSITION,
            FLIGHT_ID,
            Column("usage", "number", "The aircraft's usage at the flight's end", low=0),
            *_estimate(nullable=False),
        ),
        key=("flight_id", "position"),
        rules=_WITHIN,
        may_be_empty=True,
    ),
)

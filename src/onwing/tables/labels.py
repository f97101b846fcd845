"""What each system's models learn to predict."""

from onwing.tables.schema import AIRCRAFT_ID, FLIGHT_ID, HORIZON, POSITION, SYSTEM, Column, Table

LABEL_TABLES = (
    Table(
        "labels",
        "labels",
        "one part after one flight, at one horizon",
        (
            AIRCRAFT_ID,
            SYSTEM,
            POSITION,
            FLIGHT_ID,
            HORIZON,
            Column("failures", "integer", "Failures within the horizon; null unless complete", True, low=0),
            Column("observed", "integer", "Failures seen before the label was cut short", low=0),
            Column("exposure", "number", "Usage flown before the cut; the horizon if complete", low=0),
            Column(
                "status",
                "text",
                "complete, cut short, failed (in this flight), awaiting repair or outside records",
            ),
        ),
        key=("flight_id", "position", "horizon"),
        references={"flight_id": "flights", "system": "systems"},
        rules={
            "exposure is at most the horizon": "exposure > horizon",
            "a label is known exactly when it is complete": "(failures IS NULL) = (status = 'complete')",
            "a known label is what was observed over the whole horizon": (
                "failures IS NOT NULL AND (failures <> observed OR exposure <> horizon)"
            ),
        },
    ),
    Table(
        "life_labels",
        "labels",
        "one part after one flight",
        (
            AIRCRAFT_ID,
            SYSTEM,
            POSITION,
            FLIGHT_ID,
            Column(
                "remaining", "number", "Usage until it fails, up to the cap; null if censored", True, low=0
            ),
            Column(
                "observed", "number", "Usage until it failed or was last seen; null with no label", True, 0
            ),
            Column("failed", "boolean", "Whether that ended in its failure"),
            Column("serial", "text", "The part's serial, as it is known now", nullable=True),
        ),
        key=("flight_id", "position"),
        references={"flight_id": "flights", "system": "systems"},
        rules={
            "a life that ended in failure is known": "failed AND remaining IS NULL",
            "no life is longer than was observed": "remaining > observed",
        },
    ),
)

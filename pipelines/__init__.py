"""Ways to start work: Dagster's definitions, and the command line that runs the same jobs."""

FLEET_VARIABLE = "ONWING_FLEET"
DEMO_FOLDER = "demo-fleet"

"""Ways to start work: Dagster's definitions, and the command line that runs the same jobs."""

FLEET_VARIABLE = "ONWING_FLEET"
# The module that the UI loads, after which Dagster names its code location.
DEFINITIONS = "onwing.pipelines.definitions"
DEMO_FOLDER = "demo-fleet"

"""Ways to start work: Dagster's definitions, and the command line that runs the same jobs."""

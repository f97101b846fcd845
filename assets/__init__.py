"""One Dagster asset for each stage, over :func:`onwing.stages.runner.run_stage`."""

"""The pipeline's stages as plain functions. :func:`onwing.stages.runner.run_stage` runs one."""

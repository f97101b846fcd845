"""A seeded harness that disturbs ``onwing run``, and compares what follows with an undisturbed run."""

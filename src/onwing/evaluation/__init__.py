"""Fitting, choosing, calibrating and scoring one system's models, always by aircraft."""

# The protocols, as the tables name them.
BY_AIRCRAFT, FORWARD, RANDOM_ROWS, TEST_SET = "by_aircraft", "forward", "random_rows", "test_set"

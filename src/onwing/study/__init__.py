"""The paper's study: its comparison learners and its statistics."""

# These are shown beside the learners, but set no gamma and are never the worst.
BASELINES = ("mean", "age")

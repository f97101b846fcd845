"""What a part's line in the worklist may tell people to do."""

REPLACE, INSPECT, WATCH, OK, NOT_SCORED = ACTIONS = ("replace", "inspect", "watch", "ok", "not scored")
# The actions that raise an alert, the more urgent first.
ALERTS = (REPLACE, INSPECT)

"""The morning worklist: an action for every part, and what has changed since the last run."""

PART = ["aircraft_id", "system", "position"]
DISCLAIMER = "This is advice, and never extends an approved limit."

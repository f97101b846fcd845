"""The values of a forecast's ``status``."""

SCORED = "scored"
RENEWED = "new part"
DOUBTFUL = "check data"
NOT_SCORED = "not scored"

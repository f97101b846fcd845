"""Fitted, causal features of wear: corrected sensors, departures, a health index, trends."""

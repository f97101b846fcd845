"""Moments of the readings, and the features that an instance is described by. Nothing here is fitted."""

"""Remaining life as a target: censored lives, the learners, their intervals and their scores."""

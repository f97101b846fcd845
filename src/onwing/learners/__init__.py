"""Learners. They know only arrays, and store themselves as JSON."""

"""Predictive maintenance for aircraft fleets. Start from :class:`onwing.fleet.Fleet`."""

__version__ = "0.1.0"

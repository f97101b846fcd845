"""Fitting, choosing, calibrating and scoring one system's models, always by aircraft."""

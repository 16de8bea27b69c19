"""Audit a model that cannot take blanks."""

"""Fit a fair classifier to a table."""

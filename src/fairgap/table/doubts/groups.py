"""Doubts about the groups."""

DETECTORS = ()

"""Doubts about what an outcome's values mean."""

DETECTORS = ()

"""Doubts about controls and features."""

DETECTORS = ()

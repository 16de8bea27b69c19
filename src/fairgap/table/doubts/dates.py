"""Doubts about dates."""

DETECTORS = ()

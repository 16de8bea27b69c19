"""Doubts about columns of numbers."""

DETECTORS = ()

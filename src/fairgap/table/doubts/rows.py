"""Doubts about what a row stands for: one person, many, or one of a person's several."""

DETECTORS = ()

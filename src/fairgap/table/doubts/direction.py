"""Doubts about which way is good for the person."""

DETECTORS = ()

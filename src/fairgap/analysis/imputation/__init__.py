"""Filling a table's blanks, for the verbs that then measure it."""

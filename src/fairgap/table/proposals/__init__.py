"""Propose the roles of a table's columns, for a run that does not name them."""

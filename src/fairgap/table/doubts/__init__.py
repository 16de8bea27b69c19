"""Doubts about how a table is to be read. Each is settled from the table, or put to the user."""

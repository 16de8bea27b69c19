"""Impute a table, and find out how well that went."""

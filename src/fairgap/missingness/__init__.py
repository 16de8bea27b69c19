"""Patterns of blanks, flux and Little's test."""

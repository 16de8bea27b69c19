"""Treatments of missing values, and Rubin's rules."""

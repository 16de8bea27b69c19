"""Matplotlib figures from plain labels and numbers. They know nothing of results."""

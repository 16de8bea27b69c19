"""Charts from plain labels and numbers. They know nothing of results.

A page describes a chart as `partial(bar_plot, ...)`. A terminal never draws it, so no module here
loads Matplotlib until one of its functions runs.
"""

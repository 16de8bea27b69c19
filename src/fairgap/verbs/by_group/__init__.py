"""`fairgap.metrics.by_group`."""

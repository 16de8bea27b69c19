"""`fairgap.alternatives`."""

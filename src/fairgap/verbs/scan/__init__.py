"""`fairgap.scan`."""

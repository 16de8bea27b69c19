"""`fairgap.monitor`."""

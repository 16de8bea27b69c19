"""The audit: measures composed into a result, with findings and a verdict."""

"""A table read by its roles: streamed into counts, or held in memory."""

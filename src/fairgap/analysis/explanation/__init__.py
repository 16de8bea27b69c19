"""A regression laid open, as `explain` and `pay` report it."""

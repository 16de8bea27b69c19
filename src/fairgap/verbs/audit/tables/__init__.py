"""The frames of an audit's result, one family to a file."""

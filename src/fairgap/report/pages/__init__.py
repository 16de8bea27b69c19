"""One module for each verb, whose `describe` turns a result into a `Document`."""

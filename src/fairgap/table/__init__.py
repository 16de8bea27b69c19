"""Open a file or a frame; tell blanks from values, and numbers from labels."""

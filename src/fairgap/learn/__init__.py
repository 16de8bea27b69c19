"""Fair classifiers and their model file."""

"""The audit: disparities between groups, keeping every row."""

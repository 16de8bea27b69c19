"""Who is in which group, by each method."""

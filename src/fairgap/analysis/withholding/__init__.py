"""What a report withholds, so that it gives away nobody's outcome."""

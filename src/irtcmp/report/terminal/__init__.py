"""Plans, progress and results in a terminal of 80 columns."""

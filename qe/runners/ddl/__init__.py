"""Running data definition."""

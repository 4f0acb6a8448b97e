"""MySQL's conversions on single Python values: for literals, and for what is odd in a column."""

"""Reading the rows of a large INSERT a column at a time."""

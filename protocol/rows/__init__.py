"""Arrow batches to row packets: a column at a time, or for a few rows a value at a time."""

"""Column lineage: the stored columns that each result of a statement comes from."""

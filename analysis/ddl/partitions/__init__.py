"""Logical partitions: their syntax, their definition, and pruning."""

"""Logical partitions: their syntax, their definition, which rows they hold, and pruning."""

from analysis.ddl.partitions.membership import fits, partition_of, restriction

__all__ = ["fits", "partition_of", "restriction"]

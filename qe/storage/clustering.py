"""Keeping a partition's rows together.

The engine knows the least and the greatest value of each column in each row group, and skips the
groups that a condition rules out. So rows in the order of the partition columns are pruned.
"""

from __future__ import annotations

from analysis.catalog.keys import key_column
from analysis.catalog.schema import Table
from analysis.ddl.expressions import columns_in

ROW_GROUP = 122_880  # a write of fewer rows has nothing to gain from their order


def clustering_columns(table: Table) -> list[str]:
    """By the engine's names. A table without partitions has none."""
    expressions = table.partitioning.expressions if table.partitioning else ()
    names = dict.fromkeys(name for expression in expressions for name in columns_in(expression))
    return [f"c{key_column(table, name).id}" for name in names]

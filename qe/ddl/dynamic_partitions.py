"""The statements that move each table's window of dynamic partitions."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator

from analysis.catalog.schema import Table
from analysis.catalog.snapshot import Snapshot
from analysis.ddl.partitions.dynamic import window_of
from analysis.statement import Statement
from analysis.statements.ddl.partitions import AddPartitionsStmt, DropPartitionsStmt
from analysis.syntax.nodes import TableName


def window_moves(snapshot: Snapshot) -> Iterator[Statement]:
    now = dt.datetime.now(dt.UTC)
    for table in snapshot.all(Table):
        if window := window_of(table, now):
            name = TableName(table.name, table.database)
            if missing := tuple(window.missing()):
                yield AddPartitionsStmt(name, missing)
            if expired := window.expired():
                yield DropPartitionsStmt(name, tuple(partition.name for partition in expired))

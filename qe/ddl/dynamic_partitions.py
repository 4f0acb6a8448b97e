"""Moving each table's window of dynamic partitions, by statements that are audited as root's."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from typing import TYPE_CHECKING

from analysis.catalog.schema import Table
from analysis.ddl.partitions.dynamic import window_of
from analysis.grammar import Parsed
from analysis.statement import OriginStatement, Statement
from analysis.statements.ddl.partitions import AddPartitionsStmt, DropPartitionsStmt
from analysis.syntax.nodes import TableName
from qe.stmt_executor import StmtExecutor

if TYPE_CHECKING:
    from qe.server import ServerState


def move_windows(server: ServerState) -> None:
    """A statement that fails is in the audit log, and is tried again in the next round."""
    now = dt.datetime.now(dt.UTC)
    for table in server.store.snapshot.all(Table):
        for statement in _changes(table, now):
            with server.internal_connection("root", None) as context:
                origin = OriginStatement(f"/* dynamic_partition */ {statement.to_sql()}")
                StmtExecutor(context, origin, Parsed(statement)).execute(lambda _, __: None)


def _changes(table: Table, now: dt.datetime) -> Iterator[Statement]:
    if window := window_of(table, now):
        name = TableName(table.name, table.database)
        if missing := tuple(window.missing()):
            yield AddPartitionsStmt(name, missing)
        if expired := window.expired():
            yield DropPartitionsStmt(name, tuple(partition.name for partition in expired))

"""What an external catalog cannot promise is refused before anything runs."""

from __future__ import annotations

from analysis.base.errors import SqlError, unsupported
from analysis.base.tree import Node, find
from analysis.bound.queries import TableScan
from analysis.catalog.schema import Storage, Table, View
from analysis.statement import BoundStatement
from analysis.statements.query import BoundQuery
from analysis.statements.transactions import BoundLockTables
from analysis.statements.writes.bound import BoundDelete, BoundUpdate


def is_external(relation: Table | View) -> bool:
    return isinstance(relation, Table) and relation.storage is Storage.EXTERNAL


def reads_external(node: Node) -> bool:
    return any(is_external(scan.table) for scan in find(node, TableScan))


def on_spark(feature: str) -> SqlError:
    return unsupported(f"{feature} in a Spark catalog")


def two_catalogs() -> SqlError:
    return unsupported(
        "reading from two catalogs in one statement; copy a table with CREATE TABLE ... AS SELECT"
    )


def check_promises(statement: BoundStatement) -> None:
    match statement:
        case BoundUpdate() if any(map(is_external, statement.written_tables())):
            raise on_spark("UPDATE")
        case BoundDelete() if any(map(is_external, statement.written_tables())):
            raise on_spark("DELETE")
        case BoundLockTables() if any(map(is_external, statement.named)):
            raise on_spark("LOCK TABLES")
        case BoundQuery() if any(map(is_external, statement.locked)):
            raise on_spark("FOR UPDATE")

"""The size of each table scan that a statement would make, as block rules measure it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from analysis.base.tree import Node, find
from analysis.bound.queries import TableScan
from analysis.catalog.schema import Storage, Table
from analysis.statement import BoundStatement
from analysis.statements.ddl.bound import BoundDefinition
from analysis.statements.explain import BoundExplain
from analysis.statements.writes.bound import BoundInsert, BoundWrite, Upsert
from qe.planning.partitions import scanned_partitions, scanned_rows
from qe.planning.reading import row_count
from qe.session.execution import Execution

_MEASURED = (Storage.BASE, Storage.EXTERNAL)


@dataclass(frozen=True, slots=True)
class Scan:
    table: Table
    count_rows: Callable[[], int]
    partitions: int = 1
    lacks_partition_filter: bool = False

    @property
    def tablets(self) -> int:
        distribution = self.table.distribution
        return self.partitions * ((distribution.buckets or 1) if distribution else 1)


def scans_of(statement: BoundStatement, execution: Execution) -> list[Scan]:
    return [scan for root in _scanning_parts(statement) for scan in _scans_in(root, execution)]


def _scans_in(root: Node, execution: Execution) -> list[Scan]:
    whole = [
        Scan(scan.table, partial(row_count, scan.table, execution))
        for scan in find(root, TableScan)
        if scan.table.storage in _MEASURED and scan.table.partitioning is None
    ]
    pruned = [
        Scan(
            each.scan.table,
            partial(scanned_rows, each, execution),
            len(each.names),
            not each.filtered,
        )
        for each in scanned_partitions(root, execution)
        if each.scan.table.storage in _MEASURED
    ]
    return whole + pruned


def _scanning_parts(statement: BoundStatement | None) -> Sequence[Node]:
    """Some statements hold a query that they do not run, or a table that they only look into."""
    match statement:
        case None:
            return ()
        case BoundExplain():
            return _scanning_parts(statement.statement) if statement.runs else ()
        case BoundDefinition():
            return _scanning_parts(statement.load)
        case BoundInsert(upsert=Upsert() as upsert):
            return (statement.rows, *upsert.assignments)
        case BoundWrite():
            return (statement.rows,)
    return (statement,)

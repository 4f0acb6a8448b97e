"""DELETE, and the removal that INSERT OVERWRITE begins with."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import pyarrow as pa

from analysis.statements.writes.bound import BoundDelete, Overwrite
from qe.base.results import Done
from qe.engines.duckdb.cursor import Relations
from qe.engines.duckdb.lowering import lower_expression
from qe.engines.engine import Inputs
from qe.storage.arrays import FirstSeen
from qe.storage.locking_reads import ReadLocker
from qe.storage.transaction import Transaction
from qe.storage.writes.report import Report
from qe.storage.writes.staging import spooled, staged
from qe.storage.writes.table import WrittenTable, numbered


def run_delete(
    transaction: Transaction, statement: BoundDelete, inputs: Inputs, locker: ReadLocker
) -> Done:
    chunks = staged(transaction, statement.rows, (), inputs)
    for position, target in enumerate(statement.targets):
        locker.lock_targets(target.table, chunks, position)
    deleted = 0
    first_seen: dict[int, FirstSeen] = defaultdict(FirstSeen)
    for chunk in chunks:
        for target, row_ids in zip(statement.targets, chunk.columns, strict=True):
            if statement.joined:
                row_ids = row_ids.filter(first_seen[target.table.id](row_ids))
            WrittenTable(transaction, target, Report(statement.ignore)).remove(row_ids)
            deleted += len(row_ids)
    return Done(deleted)


def clear(table: WrittenTable, overwrite: Overwrite, incoming: Iterable[pa.Table]) -> None:
    sql = f"SELECT rowid FROM {table.name}"
    relations: Relations = {}
    if overwrite.condition is not None:
        sql = table.where(overwrite.condition, table.name)
    elif overwrite.partition is not None:
        name = lower_expression(overwrite.partition)
        names_sql = table.select([f"DISTINCT {name}"], "incoming")
        names = {
            found for rows in incoming for (found,) in table.view.rows(names_sql, numbered(rows))
        }
        relations = {"replaced": pa.table({"name": pa.array(names, pa.string())})}
        sql = f"{table.select(['rowid'], table.name)} WHERE {name} IN (FROM replaced)"
    batches = table.view.stream(sql, relations)
    for chunk in spooled(table.transaction, batches, pa.schema({"rowid": pa.int64()})):
        table.remove(chunk.column(0))

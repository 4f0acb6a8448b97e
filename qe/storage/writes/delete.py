"""DELETE, and the removal that INSERT OVERWRITE begins with."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import pyarrow as pa

from analysis.base.tree import find
from analysis.bound.queries import Select
from analysis.statements.writes.bound import BoundDelete, Overwrite
from qe.base.results import Done
from qe.engines.duckdb.cursor import Relations
from qe.engines.duckdb.lowering import lower_expression
from qe.engines.engine import Inputs
from qe.storage.arrays import FirstSeen
from qe.storage.locking_reads import ReadLocker
from qe.storage.transaction import Transaction
from qe.storage.writes.cascades import Removal, removal_from
from qe.storage.writes.parents import Family
from qe.storage.writes.report import Report
from qe.storage.writes.staging import spooled, staged
from qe.storage.writes.table import WrittenTable, numbered


def run_delete(
    transaction: Transaction, statement: BoundDelete, inputs: Inputs, locker: ReadLocker
) -> Done:
    chunks = staged(transaction, statement.rows, (), inputs)
    for position, target in enumerate(statement.targets):
        locker.lock_targets(target.table, chunks, position)
    deleted, report = 0, Report(statement.ignore)
    references = statement.references
    removal = references and Removal(Family(transaction, references), report)
    is_ordered = bool(removal) and any(each.order_by for each in find(statement.rows, Select))
    first_seen: dict[int, FirstSeen] = defaultdict(FirstSeen)
    for chunk in chunks:
        for target, row_ids in zip(statement.targets, chunk.columns, strict=True):
            if statement.joined:
                row_ids = row_ids.filter(first_seen[target.table.id](row_ids))
            if references and removal:
                ids = row_ids.to_pylist()
                if len(ids) > 1 and not is_ordered and references.comes_back_to(target.table):
                    ids = _in_key_order(Family(transaction, references).table(target.table.id), ids)
                deleted += removal.remove(target.table, ids)
            else:
                WrittenTable(transaction, target, report).remove(row_ids)
                deleted += len(row_ids)
    return report.done(Done(deleted))


def _in_key_order(table: WrittenTable, row_ids: list[int]) -> list[int]:
    """InnoDB's order, which is the primary key's."""
    key = table.key(table.target.keys[0])
    order = ", ".join(f"k{n}" for n in range(len(key.parts)))
    sql = f"SELECT rowid FROM ({key.query(table.name)}) WHERE rowid IN (FROM ids) ORDER BY {order}"
    return [id for (id,) in table.view.rows(sql, {"ids": pa.table({"id": row_ids})})]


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
    batches, removal = table.view.stream(sql, relations), removal_from(table)
    for chunk in spooled(table.transaction, batches, pa.schema({"rowid": pa.int64()})):
        if removal:
            removal.remove(table.table, chunk.column(0).to_pylist())
        else:
            table.remove(chunk.column(0))

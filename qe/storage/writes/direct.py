"""The bulk path: the engine inserts a query's rows itself, and they are checked where they lie.

It is open to a statement that is its own transaction, since a failure then undoes everything.
"""

from __future__ import annotations

import itertools

import pyarrow as pa

from analysis.base.errors import Er, RowError
from analysis.base.tree import find
from analysis.bound.queries import TableScan
from analysis.catalog.schema import Storage, TableColumn
from analysis.statements.writes.bound import BoundInsert
from qe.engines.duckdb.cursor import relations_of
from qe.engines.duckdb.lowering import lower_query
from qe.engines.duckdb.types import quote
from qe.engines.engine import Inputs
from qe.storage.claims import MOST_ROW_LOCKS, UNSEEN, Name
from qe.storage.delta import FIRST_NEW
from qe.storage.locks import Mode
from qe.storage.transaction import BULK_ROWS, Transaction
from qe.storage.writes.clashes import held_sql, repeats_sql
from qe.storage.writes.staging import CHUNK_BYTES, label
from qe.storage.writes.table import WrittenTable, null_message


def sized(transaction: Transaction, statement: BoundInsert, inputs: Inputs) -> tuple[Inputs, int]:
    """How many rows it reads, if that is few; to tell, the start of each stream is read ahead."""
    tables = {scan.table.id for scan in find(statement.rows, TableScan) if scan.table.is_stored}
    counts = (transaction.latest.rows(f"SELECT count(*) FROM t{id}")[0][0] for id in tables)
    size, ahead = sum(counts), dict(inputs)
    for key, rows in inputs.items():
        if isinstance(rows, pa.RecordBatchReader):
            head, held = [], 0
            while size < BULK_ROWS and (batch := next(rows, None)) is not None:
                head.append(batch)
                held += batch.nbytes
                size += len(batch) if held < CHUNK_BYTES else BULK_ROWS
            ahead[key] = pa.RecordBatchReader.from_batches(rows.schema, itertools.chain(head, rows))
    return ahead, size


def may_insert_directly(table: WrittenTable, statement: BoundInsert, rows_read: int) -> bool:
    """Within an attempt. Keys can be checked afterwards only with the table to itself."""
    transaction, claims = table.transaction, table.transaction.claims
    if table.table.id in transaction.changes.in_engine or table.table.storage is not Storage.BASE:
        return True
    if statement.target.keys:
        transaction.expect(table.table, min(rows_read, MOST_ROW_LOCKS))
        return transaction.is_bulk(table.table)
    claims.intend(table.table)
    return claims.provisionally(Name(table.table.id, UNSEEN), Mode.SOME_EXCLUSIVE)


def insert_directly(table: WrittenTable, statement: BoundInsert, inputs: Inputs) -> int:
    transaction = table.transaction
    effects = transaction.changes.effects_on(table.table)
    effects.appends, effects.keys = True, None
    pairs = zip(table.table.columns, statement.rows.columns, strict=True)
    values = ", ".join(_required(column, label(value)) for column, value in pairs)
    count = transaction.execute(
        table.table.id,
        f"INSERT INTO {table.name} ({', '.join(table.column_names)}) "
        f"SELECT {values} FROM ({lower_query(statement.rows)})",
        relations_of(inputs),
    )
    new, old = _rows(table, f">= {FIRST_NEW}"), _rows(table, f"< {FIRST_NEW}")
    for rule in table.target.rules:
        [(first,)] = table.view.rows(f"SELECT min(rowid) FROM ({table.where(rule.broken, new)})")
        if first is not None:
            raise RowError(rule.code, rule.message, _position(table, first))
    for key in table.target.keys:
        repeats = f"FROM ({repeats_sql(table, key, new)}) WHERE position <> ~slot"
        clashes = f"{repeats} UNION ALL {held_sql(table, key, new, old, '=')}"
        [(first,)] = table.view.rows(f"SELECT min(position) FROM ({clashes})")
        if first is not None:
            [message] = table.duplicate_messages(key, _rows(table, f"= {first}"), {})
            raise RowError(Er.DUP_ENTRY, message, _position(table, first))
    return count


def _position(table: WrittenTable, row_id: int) -> int:
    earlier = _rows(table, f"BETWEEN {FIRST_NEW} AND {row_id - 1}")
    [(count,)] = table.view.rows(f"SELECT count(*) FROM {earlier}")
    return int(count)


def _rows(table: WrittenTable, row_id_test: str) -> str:
    return f"(SELECT rowid, * FROM {table.name} WHERE rowid {row_id_test})"


def _required(column: TableColumn, value: str) -> str:
    if column.type.nullable:
        return value
    tag = f"portico:{Er.BAD_NULL_ERROR.number}:{null_message(column)}"
    return f"coalesce({value}, error({quote(tag)}))"

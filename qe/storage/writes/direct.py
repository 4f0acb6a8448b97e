"""The bulk path: the engine inserts a query's rows itself, and they are checked where they lie.

It is open to a statement that is its own transaction, since a failure then undoes everything.
"""

from __future__ import annotations

from analysis.base.errors import Er, RowError
from analysis.catalog.schema import TableColumn
from analysis.statements.writes.bound import BoundInsert
from qe.engines.duckdb.cursor import relations_of
from qe.engines.duckdb.lowering import lower_query
from qe.engines.duckdb.types import quote
from qe.engines.engine import Inputs
from qe.storage.writes.clashes import held_sql, repeats_sql
from qe.storage.writes.staging import label
from qe.storage.writes.table import WrittenTable, null_message

_UNCOMMITTED = 2**54  # the engine numbers the rows of an open transaction above this


def insert_directly(table: WrittenTable, statement: BoundInsert, inputs: Inputs) -> int:
    transaction = table.transaction
    pairs = zip(table.table.columns, statement.rows.columns, strict=True)
    values = ", ".join(_required(column, label(value)) for column, value in pairs)
    count = transaction.execute(
        table.table.id,
        f"INSERT INTO {table.name} ({', '.join(table.column_names)}) "
        f"SELECT {values} FROM ({lower_query(statement.rows)})",
        relations_of(inputs),
    )
    new, old = _rows(table, f">= {_UNCOMMITTED}"), _rows(table, f"< {_UNCOMMITTED}")
    for rule in table.target.rules:
        [(first,)] = transaction.rows(f"SELECT min(rowid) FROM ({table.where(rule.broken, new)})")
        if first is not None:
            raise RowError(rule.code, rule.message, _position(table, first))
    for key in table.target.keys:
        repeats = f"FROM ({repeats_sql(table, key, new)}) WHERE position <> ~slot"
        clashes = f"{repeats} UNION ALL {held_sql(table, key, new, old, '=')}"
        [(first,)] = transaction.rows(f"SELECT min(position) FROM ({clashes})")
        if first is not None:
            [message] = table.duplicate_messages(key, _rows(table, f"= {first}"), {})
            raise RowError(Er.DUP_ENTRY, message, _position(table, first))
    return count


def _position(table: WrittenTable, row_id: int) -> int:
    earlier = _rows(table, f"BETWEEN {_UNCOMMITTED} AND {row_id - 1}")
    [(count,)] = table.transaction.rows(f"SELECT count(*) FROM {earlier}")
    return int(count)


def _rows(table: WrittenTable, row_id_test: str) -> str:
    return f"(SELECT rowid, * FROM {table.name} WHERE rowid {row_id_test})"


def _required(column: TableColumn, value: str) -> str:
    if column.type.nullable:
        return value
    tag = f"portico:{Er.BAD_NULL_ERROR.number}:{null_message(column)}"
    return f"coalesce({value}, error({quote(tag)}))"

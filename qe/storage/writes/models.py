"""Doris's UNIQUE KEY and AGGREGATE KEY: a new row merges with the stored one of the same key."""

from __future__ import annotations

import pyarrow as pa

from analysis.base.errors import Er
from analysis.catalog.schema import Model, TableColumn
from analysis.ddl.doris import sequence_column
from qe.engines.duckdb.lowering import lower_expression
from qe.engines.duckdb.types import engine_type, quote
from qe.storage.arrays import name_of
from qe.storage.locks import Mode
from qe.storage.writes.clashes import held_sql
from qe.storage.writes.staging import label
from qe.storage.writes.table import WrittenTable, numbered

_MERGES = {
    "SUM": "CASE WHEN count({0}) > 0 THEN coalesce(try_cast(sum({0}) AS {type}), {overflow}) END",
    "MIN": "min({0})",
    "MAX": "max({0})",
    "REPLACE": "arg_max_null({0}, rowid)",
    "REPLACE_IF_NOT_NULL": "arg_max({0}, rowid)",
    "BITMAP_UNION": "list_sort(list_distinct(flatten(list({0}) FILTER ({0} IS NOT NULL))))",
}


def merge(table: WrittenTable, rows: pa.Table) -> None:
    [key] = table.target.keys
    held = held_sql(table, key, "incoming", table.name, "IS NOT DISTINCT FROM")
    found = table.view.table(
        f"SELECT DISTINCT slot FROM ({held}) ORDER BY 1", numbered(rows), table.sought(key, rows)
    )
    row_ids = found.column(0)
    table.transaction.lock_rows(table.table, row_ids.to_numpy(), Mode.EXCLUSIVE)
    sequence = sequence_column(table.table)
    if table.table.model is Model.AGGREGATE or sequence:
        rows = pa.concat_tables([table.stored(row_ids.to_pylist()), rows])
    if sequence:
        rows = _in_sequence(rows, name_of(sequence))
    columns = zip(table.table.columns, map(label, table.target.row), strict=True)
    merges = table.select((_merged(column, name) for column, name in columns), "incoming")
    groups = ", ".join(map(lower_expression, key.parts))
    sql = f"{merges} GROUP BY {groups} ORDER BY min(rowid)"
    merged = table.view.table(sql, numbered(rows))
    table.remove(row_ids)
    table.append(merged)


def _in_sequence(rows: pa.Table, name: str) -> pa.Table:
    """The last row of a key wins. The sort is stable, so among equals that is the newest."""
    values = rows[name]
    return pa.concat_tables(
        [rows.filter(values.is_null()), rows.filter(values.is_valid()).sort_by(name)]
    )


def _merged(column: TableColumn, value: str) -> str:
    tag = quote(
        f"portico:{Er.WARN_DATA_OUT_OF_RANGE.number}:Out of range value for column '{column.name}'"
    )
    template = _MERGES[column.merge or "REPLACE"]
    merged = template.format(value, type=engine_type(column.type), overflow=f"error({tag})")
    return f"{merged} AS {name_of(column)}"

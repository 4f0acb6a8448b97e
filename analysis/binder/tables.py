"""The one way to read a stored table. Every scan of one is made here.

`read_table` is for what a user's statement can see or choose rows by: FROM, the targets of UPDATE
and DELETE, and the row that an upsert finds. A rule on who may see which rows or values belongs
in it. `scan_whole` is for the server's own work, such as a rebuild, which must miss nothing.
"""

from __future__ import annotations

from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.binder.namespace import Field, Namespace, Qualifier
from analysis.binder.partitions import restriction
from analysis.bound.expressions import Column, Origin
from analysis.bound.queries import TableScan
from analysis.catalog.schema import Storage, Table
from analysis.functions.coercion import read_column


def read_table(
    analyzer: Analyzer, table: Table, alias: str | None = None, partitions: tuple[str, ...] = ()
) -> tuple[TableScan, Namespace]:
    """The rows that the user reads, and the value that each column's name has for them."""
    scan = scan_whole(analyzer, table, alias)
    if partitions:
        condition = restriction(analyzer, table, partitions, scan.columns)
        scan = replace(scan, partitions=partitions, restriction=condition)
    is_system = table.storage is Storage.SYSTEM  # in MySQL these are views, with names of any case
    qualifier = Qualifier(scan.alias, table.database, table.catalog, ignores_case=is_system)
    fields = (
        Field(c.name, read_column(analyzer, c), qualifier, c.origin, stored.invisible, is_system)
        for c, stored in zip(scan.columns, table.columns, strict=True)
    )
    return scan, Namespace.of(qualifier, fields, scan.columns)


def scan_whole(analyzer: Analyzer, table: Table, alias: str | None = None) -> TableScan:
    """Every row as it is stored. It has no namespace, so no user's expression can name it."""
    alias = alias or table.name
    columns = tuple(
        analyzer.new_column(column.name, column.type, Origin(table, column, alias))
        for column in table.columns
    )
    return TableScan(table, alias, columns)


def with_row_id(analyzer: Analyzer, scan: TableScan) -> tuple[TableScan, Column]:
    """The scan, made to put out a column that says which row each is."""
    row_id = scan.row_id or analyzer.new_column("row id", types.BIGINT)
    return replace(scan, row_id=row_id), row_id

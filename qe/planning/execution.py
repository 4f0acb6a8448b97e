"""Getting the rows of a bound query, for any runner that needs them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import pyarrow as pa

from analysis.base.collations import collation_of
from analysis.base.tree import Node, find
from analysis.bound.expressions import Call, Column, ColumnRef, Expr, Literal
from analysis.bound.queries import Query, Select, TableScan
from analysis.catalog.schema import INTERNAL, Storage, Table
from qe.base.results import Rows
from qe.catalogs.refusals import is_external, two_catalogs
from qe.catalogs.registry import session_for
from qe.engines.arrow import record_batch
from qe.engines.engine import Batches, EngineSession, Inputs
from qe.planning.system_tables import Request, system_tables

if TYPE_CHECKING:
    from qe.session.context import ConnectContext


def engine_for(node: Node, context: ConnectContext) -> EngineSession:
    """The engine that holds the tables that the tree reads."""
    catalog = _catalog_of(list(find(node, TableScan)))
    return context.session if catalog == INTERNAL else session_for(catalog, context)


def _catalog_of(scans: Sequence[TableScan]) -> str:
    """Every catalog's information_schema is read by the embedded engine."""
    catalogs = {scan.table.catalog if is_external(scan.table) else INTERNAL for scan in scans}
    if len(catalogs) > 1:
        raise two_catalogs()
    return catalogs.pop() if catalogs else INTERNAL


def fetch(query: Query, context: ConnectContext) -> Batches:
    engine = engine_for(query, context)
    return engine.fetch(engine.lower(query), inputs_for(query, context))


def evaluate(expressions: Sequence[Expr], context: ConnectContext) -> list[Literal]:
    """The values of expressions that use no row."""
    literals = [expr for expr in expressions if isinstance(expr, Literal)]
    if len(literals) == len(expressions):
        return literals
    # Negative ids cannot meet those of a subquery's columns.
    columns = tuple(Column(-i, "", expr.type) for i, expr in enumerate(expressions, 1))
    with closing(fetch(Select(columns, tuple(expressions)), context)) as batches:
        [batch] = [batch for batch in batches if batch.num_rows]
    return [
        Literal(expr.type, values[0].as_py())
        for expr, values in zip(expressions, batch.columns, strict=True)
    ]


def row_count(table: Table, context: ConnectContext) -> int:
    if is_external(table):
        return session_for(table.catalog, context).row_count(table)
    return context.session.row_count(table)


def rows_of(columns: Sequence[Column], rows: Iterable[Sequence[object]]) -> Rows:
    names, types = [f"c{n}" for n in range(len(columns))], [c.type for c in columns]
    return Rows(columns, [record_batch(names, types, rows)])


def inputs_for(node: Node, context: ConnectContext) -> Inputs:
    """The present rows of each system table that the tree reads."""
    scans = list(find(node, TableScan))
    if _catalog_of(scans) != INTERNAL:
        return {}
    scans = [scan for scan in scans if scan.table.storage is Storage.SYSTEM]
    inputs = {}
    for scan in scans:
        table = scan.table
        if table.id not in inputs and table.name.lower() in system_tables(table.database):
            request = _request(node, [each for each in scans if each.table.id == table.id])
            inputs[table.id] = _system_rows(table, request, context)
    return inputs


def _request(node: Node, scans: Sequence[TableScan]) -> Request:
    request = Request(_required_text(node, scans[0]) if len(scans) == 1 else {})
    request.catalog = scans[0].table.catalog
    mentioned = {reference.column for reference in find(node, ColumnRef)}
    request.columns = frozenset(c.name for scan in scans for c in scan.columns if c in mentioned)
    return request


def _system_rows(table: Table, request: Request, context: ConnectContext) -> pa.Table:
    rows = system_tables(table.database)[table.name.lower()].provider(context, request)
    if isinstance(rows, str):
        return rows
    names, types = [f"c{c.id}" for c in table.columns], [c.type for c in table.columns]
    if isinstance(rows, pa.Table):
        return rows.rename_columns(names)
    return pa.Table.from_batches([record_batch(names, types, rows)])


def _required_text(node: Node, scan: TableScan) -> dict[str, str]:
    """The `column = 'text'` conditions that every row taken from the scan must meet."""
    required = {}
    for block in find(node, Select):
        if block.source is not scan or block.where is None:
            continue
        where = block.where
        conjuncts = where.arguments if isinstance(where, Call) and where.name == "and" else (where,)
        for conjunct in conjuncts:
            match conjunct:
                case Call(name="=", arguments=(key, Literal(value=str(text)))):
                    if (column := _compared_column(key)) and column in scan.columns:
                        required[column.name] = text
    return required


def _compared_column(key: Expr) -> Column | None:
    match key:
        case ColumnRef(column=column):
            return column
        case Call(name="without_padding", arguments=(ColumnRef(column=column),)):
            # Such a column of a system table holds names, and no name ends in a space.
            return column if collation_of(column.type).pad else None
    return None

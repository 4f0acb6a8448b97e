"""Getting the rows of a bound query, for any runner that needs them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import pyarrow as pa

from analysis.bound.expressions import Call, Column, ColumnRef, Expr, Literal
from analysis.bound.queries import Query, Select, TableScan
from analysis.catalog.schema import Storage, Table
from analysis.tree import Node, find
from qe.arrow import record_batch
from qe.engines.engine import Batches, EngineSession, Inputs
from qe.results import Rows
from qe.system.registry import system_tables

if TYPE_CHECKING:
    from qe.context import ConnectContext


def engine_for(node: Node, context: ConnectContext) -> EngineSession:
    """The engine that holds the tables that the tree reads."""
    return context.session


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


def rows_of(columns: Sequence[Column], rows: Iterable[Sequence[object]]) -> Rows:
    names, types = [c.name for c in columns], [c.type for c in columns]
    return Rows(columns, [record_batch(names, types, rows)])


def inputs_for(node: Node, context: ConnectContext) -> Inputs:
    """The present rows of each system table that the tree reads."""
    scans = [scan for scan in find(node, TableScan) if scan.table.storage is Storage.SYSTEM]
    uses = Counter(scan.table.id for scan in scans)
    inputs = {}
    for scan in scans:
        table = scan.table
        if table.id not in inputs and table.name.lower() in system_tables(table.database):
            required = _required_text(node, scan) if uses[table.id] == 1 else {}
            inputs[table.id] = _system_rows(table, required, context)
    return inputs


def _system_rows(table: Table, required: Mapping[str, str], context: ConnectContext) -> pa.Table:
    rows = system_tables(table.database)[table.name.lower()].provider(context, required)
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
        conjuncts = where.arguments if isinstance(where, Call) and where.name == "AND" else (where,)
        for conjunct in conjuncts:
            match conjunct:
                case Call(name="=", arguments=(ColumnRef(column=c), Literal(value=str(text)))):
                    if c in scan.columns:
                        required[c.name] = text
    return required

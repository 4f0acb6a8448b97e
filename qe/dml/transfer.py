"""Handing the rows of an INSERT from a cluster to the embedded engine, which converts them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from analysis.base.tree import find, rewrite
from analysis.bound.expressions import Call, reference
from analysis.bound.queries import Derived, Query, Select, TableScan
from analysis.catalog.schema import Storage, Table, TableColumn
from analysis.statements.writes.bound import BoundInsert
from qe.catalogs.refusals import reads_external
from qe.engines.engine import Inputs
from qe.planning.execution import fetch, inputs_for
from qe.storage.writes.arrays import names_of
from qe.storage.writes.staging import twin

if TYPE_CHECKING:
    from qe.session.context import ConnectContext

_INPUT_ID = 2**41 + 1  # beyond the ids of stored and of system tables


@contextmanager
def brought_in(
    insert: BoundInsert, context: ConnectContext
) -> Iterator[tuple[BoundInsert, Inputs]]:
    """The statement as the embedded engine can run it, and the rows that it scans."""
    if not reads_external(insert.rows):
        yield insert, inputs_for(insert, context)
        return
    remote = _beneath_conversions(insert.rows)
    columns = tuple(TableColumn(n, "", each.type) for n, each in enumerate(remote.columns, 1))
    table = Table(_INPUT_ID, "", "", columns, storage=Storage.SYSTEM)
    scanned = tuple(map(twin, remote.columns))
    local = Select(remote.columns, tuple(map(reference, scanned)), TableScan(table, "", scanned))
    insert = rewrite(insert, lambda node: local if node is remote else None)
    inputs = inputs_for(insert, context)
    with closing(fetch(remote, context)) as batches:
        names = names_of(columns)
        first = next(batches).rename_columns(names)

        def stream() -> Iterator[pa.RecordBatch]:
            yield first
            yield from (batch.rename_columns(names) for batch in batches)

        reader = pa.RecordBatchReader.from_batches(first.schema, stream())
        yield insert, {**inputs, table.id: reader}


def _beneath_conversions(query: Query) -> Query:
    """Only the embedded engine knows all of MySQL's rules for a value that does not fit."""
    while (
        isinstance(query, Select)
        and isinstance(query.source, Derived)
        and query == Select(query.columns, query.items, query.source)
        and not reads_external(replace(query, source=None))
        and any(call.name.startswith("store_") for call in find(query, Call))
    ):
        query = query.source.query
    return query

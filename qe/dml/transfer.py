"""Handing the rows of an INSERT from another engine to the embedded engine, which converts them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import pyarrow as pa

from analysis.base.tree import find, rewrite
from analysis.bound.expressions import Call
from analysis.bound.queries import Derived, Query, Select, TableScan
from analysis.statements.writes.bound import BoundInsert
from qe.engines.arrow import numbered_names
from qe.engines.engine import Inputs
from qe.planning.reading import engine_for, fetch, inputs_for
from qe.session.execution import Execution
from qe.storage.writes.staging import handed_in


@contextmanager
def brought_in(insert: BoundInsert, execution: Execution) -> Iterator[tuple[BoundInsert, Inputs]]:
    """The statement as the embedded engine can run it, and the rows that it scans."""
    if engine_for(insert.rows, execution) is execution.storage.engine:
        yield insert, inputs_for(insert, execution)
        return
    remote = _beneath_conversions(insert.rows)
    local, given = handed_in(remote)
    insert = rewrite(insert, lambda node: local if node is remote else None)
    inputs = inputs_for(insert, execution)
    with closing(fetch(remote, execution)) as batches:
        names = numbered_names(len(given.columns))
        first = next(batches).rename_columns(names)

        def stream() -> Iterator[pa.RecordBatch]:
            yield first
            yield from (batch.rename_columns(names) for batch in batches)

        reader = pa.RecordBatchReader.from_batches(first.schema, stream())
        yield insert, {**inputs, given: reader}


def _beneath_conversions(query: Query) -> Query:
    """Only the embedded engine knows all of MySQL's rules for a value that does not fit."""
    while (
        isinstance(query, Select)
        and isinstance(query.source, Derived)
        and query == Select(query.columns, query.items, query.source)
        and not any(find(replace(query, source=None), TableScan))
        and any(call.name.startswith("store_") for call in find(query, Call))
    ):
        query = query.source.query
    return query

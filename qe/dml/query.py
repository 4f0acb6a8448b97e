"""Queries, with what they do beside giving rows: found rows and user variables."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

import pyarrow as pa

from analysis.base.errors import Condition, Er, SqlError
from analysis.binder.assignments import Assigning
from analysis.bound.expressions import Column, Literal
from analysis.bound.queries import Query
from analysis.statements.query import BoundQuery
from qe.base.results import Done, Result, Rows
from qe.engines.engine import Batches
from qe.planning.dispatch import runs
from qe.planning.reading import count_of, fetch
from qe.session.execution import Execution


@runs(BoundQuery)
def run_query(statement: BoundQuery, execution: Execution) -> Result:
    if statement.found_rows is not None:
        execution.activity.found_rows = count_of(statement.found_rows, execution)
    for derived in statement.derived:
        for name, value in final_values(derived, execution).items():
            execution.connection.set_user_variable(name, value)
    if statement.into:
        return _select_into(statement, execution)
    return Rows(statement.outputs, _assigning(statement.query, statement.assigned, execution))


def final_values(assigning: Assigning, execution: Execution) -> dict[str, Literal]:
    """What its last row leaves in each variable."""
    query, names = assigning.query, assigning.names
    values = {}
    with closing(fetch(query, execution)) as batches:
        for batch in filter(len, batches):
            for at, name in enumerate(names, len(query.columns) - len(names)):
                values[name] = Literal(query.columns[at].type, batch.column(at)[-1].as_py())
    return values


def _assigning(query: Query, names: Sequence[str], execution: Execution) -> Batches:
    width = len(query.columns) - len(names)
    with closing(fetch(query, execution)) as batches:
        for batch in batches:
            if batch.num_rows:
                _assign(names, query.columns[width:], batch.columns[width:], execution)
            yield batch.select(range(width))


def _select_into(statement: BoundQuery, execution: Execution) -> Done:
    rows = 0
    with closing(fetch(statement.query, execution)) as batches:
        for batch in batches:
            if batch.num_rows and not rows:  # MySQL keeps the first row even if there are more
                names = statement.into + statement.assigned
                _assign(names, statement.query.columns, batch.slice(0, 1).columns, execution)
            rows += batch.num_rows
            if rows > 1:
                raise SqlError(Er.TOO_MANY_ROWS, "Result consisted of more than one row")
    if execution.activity.found_rows is None:
        execution.activity.found_rows = rows
    if rows:
        return Done(1)
    message = "No data - zero rows fetched, selected, or processed"
    return Done(warnings=(Condition("Warning", Er.SP_FETCH_NO_DATA, message),))


def _assign(
    names: Sequence[str],
    columns: Sequence[Column],
    arrays: Sequence[pa.Array],
    execution: Execution,
) -> None:
    for name, column, array in zip(names, columns, arrays, strict=True):
        execution.connection.set_user_variable(name, Literal(column.type, array[-1].as_py()))

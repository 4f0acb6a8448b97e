"""The embedded engine."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from analysis.bound.queries import Query
from qe.engines.duckdb.cursor import Cursor, relations_of
from qe.engines.duckdb.explain import explain
from qe.engines.duckdb.lowering import lower_query
from qe.engines.engine import Batches, Engine, Inputs, Lowered, PlanNode


class DuckEngine(Engine):
    def __init__(self, reading: Callable[[str], AbstractContextManager[Cursor]]) -> None:
        """`reading` gives a cursor that sees the stored tables as this connection should."""
        self._reading = reading

    def lower(self, query: Query) -> Lowered:
        return Lowered(lower_query(query), query.columns)

    def run(self, query: Lowered, inputs: Inputs, values: Sequence[object] = ()) -> Batches:
        with self._reading(query.sql) as cursor:
            yield from cursor.stream(query.sql, relations_of(inputs), values)

    def explain(self, query: Query, inputs: Inputs, *, run: bool) -> PlanNode:
        def plan_text(sql: str) -> str:
            with self._reading(sql) as cursor:
                return str(cursor.rows(sql, relations_of(inputs))[0][1])

        return explain(plan_text, query, run=run)

"""The embedded engine."""

from collections.abc import Sequence
from typing import Protocol

from analysis.bound.queries import Query
from analysis.inspection.reads import Lookup, lookups_of
from qe.engines.duckdb.cursor import Relations, relations_of
from qe.engines.duckdb.explain import explain
from qe.engines.duckdb.lowering import lower_query
from qe.engines.engine import Batches, Engine, Inputs, Lowered, PlanNode


class Tables(Protocol):
    """Runs the engine's SQL on the stored tables, as one connection should see them."""

    def stream(
        self, sql: str, relations: Relations, lookups: Sequence[Lookup], values: Sequence[object]
    ) -> Batches: ...

    def explain(self, options: str, sql: str, relations: Relations) -> str: ...


class DuckEngine(Engine):
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def lower(self, query: Query) -> Lowered:
        return Lowered(lower_query(query), query.columns, lookups_of(query))

    def run(self, query: Lowered, inputs: Inputs, values: Sequence[object] = ()) -> Batches:
        return self._tables.stream(query.sql, relations_of(inputs), query.lookups, values)

    def explain(self, query: Query, inputs: Inputs, *, run: bool) -> PlanNode:
        relations = relations_of(inputs)
        return explain(lambda how, sql: self._tables.explain(how, sql, relations), query, run=run)

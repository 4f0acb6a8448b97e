"""The embedded engine."""

import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Protocol

import pyarrow as pa

from analysis.base.errors import Er, SqlError
from analysis.bound.queries import Query
from analysis.inspection.reads import Lookup, lookups_of
from qe.engines.duckdb.cursor import Relations, relations_of
from qe.engines.duckdb.explain import explain
from qe.engines.duckdb.lowering import lower_query
from qe.engines.duckdb.narrowing import first_attempt, has_few_rows
from qe.engines.engine import Batches, Engine, Inputs, Lowered, PlanNode


class Tables(Protocol):
    """Runs the engine's SQL on the stored tables, as one connection should see them."""

    def stream(
        self, sql: str, relations: Relations, lookups: Sequence[Lookup], values: Sequence[object]
    ) -> Batches: ...

    def explain(self, options: str, sql: str, relations: Relations) -> str: ...

    def may_fail(self, sql: str) -> bool:
        """Whether an error in this query would cost nothing else, such as a snapshot."""


@dataclass(frozen=True, slots=True, kw_only=True)
class _Attempt(Lowered):
    """SQL that fails if a value passes 64 bits. A cached plan remembers that it did."""

    exact: Query
    overflowed: threading.Event = field(default_factory=threading.Event)


class DuckEngine(Engine):
    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def lower(self, query: Query) -> Lowered:
        if attempt := first_attempt(query):
            return _Attempt(lower_query(attempt), query.columns, lookups_of(query), exact=query)
        return Lowered(lower_query(query), query.columns, lookups_of(query))

    def run(self, query: Lowered, inputs: Inputs, values: Sequence[object] = ()) -> Batches:
        if isinstance(query, _Attempt):
            return self._attempted(query, inputs, values)
        return self._tables.stream(query.sql, relations_of(inputs), query.lookups, values)

    def _attempted(self, attempt: _Attempt, inputs: Inputs, values: Sequence[object]) -> Batches:
        def stream(sql: str) -> Batches:
            return self._tables.stream(sql, relations_of(inputs), attempt.lookups, values)

        can_repeat = all(isinstance(rows, pa.Table) for rows in inputs.values())
        if can_repeat and not attempt.overflowed.is_set() and self._tables.may_fail(attempt.sql):
            with closing(stream(attempt.sql)) as batches:
                try:
                    held = list(islice(batches, None if has_few_rows(attempt.exact) else 1))
                except SqlError as error:
                    if error.code is not Er.DATA_OUT_OF_RANGE:
                        raise
                    attempt.overflowed.set()
                else:
                    yield from chain(held, batches)
                    return
        yield from stream(lower_query(attempt.exact))

    def explain(self, query: Query, inputs: Inputs, *, run: bool) -> PlanNode:
        relations = relations_of(inputs)
        return explain(lambda how, sql: self._tables.explain(how, sql, relations), query, run=run)

"""Where the embedded engine's queries find a connection's tables."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from analysis.inspection.reads import Lookup
from qe.engines.duckdb.cursor import Relations
from qe.engines.duckdb.engine import Tables
from qe.engines.engine import Batches
from qe.storage.keys import sought_by
from qe.storage.view import View


class StoredTables(Tables):
    def __init__(self, view_for: Callable[[str], AbstractContextManager[View]]) -> None:
        self._view_for = view_for

    def stream(
        self,
        sql: str,
        relations: Relations,
        lookups: Sequence[Lookup],
        values: Sequence[object],
        at_once: int,
    ) -> Batches:
        with self._view_for(sql) as view:
            sought = sought_by(lookups, view.table, values)
            yield from view.stream(sql, relations, sought, values, at_once)

    def explain(self, options: str, sql: str, relations: Relations) -> str:
        with self._view_for(sql) as view, view.reading(sql, relations, {}) as (cursor, seen, given):
            return str(cursor.rows(f"EXPLAIN ({options}) {seen}", given)[0][1])

    def may_fail(self, sql: str) -> bool:
        with self._view_for(sql) as view:
            return view.moment is None

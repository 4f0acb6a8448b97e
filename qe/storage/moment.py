"""The committed rows as they were at one time: an engine's transaction that only reads."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np
import pyarrow as pa

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.cursor import Cursor, Interrupts
from qe.storage.change import FEW_ROWS
from qe.storage.delta import ROW_ID, Delta, Ids, Pieces
from qe.storage.store import Store


class Moment:
    """Whoever has one must keep row ids from changing meanwhile."""

    def __init__(self, store: Store, interrupts: Interrupts) -> None:
        self._store = store
        self._interrupts = interrupts
        self.commits = store.commits.count  # it sees these, and perhaps one that was under way
        self._lost: set[int] = set()
        self._superseded: dict[int, tuple[Delta, Ids]] = {}
        self._cursor = self._open()

    def _open(self) -> Cursor:
        cursor = Cursor(self._store.instance, self._interrupts)
        cursor.begin_snapshot()
        return cursor

    def misses_writes(self, table_id: int) -> bool:
        return self._store.commits.last_write.get(table_id, 0) > self.commits

    def misses_removals(self, table_id: int) -> bool:
        return self._store.commits.last_removal.get(table_id, 0) > self.commits

    def misses_definition(self, table_id: int) -> bool:
        return self._store.commits.last_definition.get(table_id, 0) > self.commits

    def require(self, table_id: int) -> None:
        if self.misses_definition(table_id):
            message = "Table definition has changed, please retry transaction"
            raise SqlError(Er.TABLE_DEF_CHANGED, message)
        self._renew_if_failed()
        if table_id in self._lost:
            message = "The snapshot was lost when a query failed; try restarting transaction"
            raise SqlError(Er.LOCK_DEADLOCK, message)

    @contextmanager
    def cursor(self) -> Iterator[Cursor]:
        try:
            yield self._cursor
        finally:
            with suppress(SqlError):  # the next query will try again, and report it
                self._renew_if_failed()

    def _renew_if_failed(self) -> None:
        """The engine ends a transaction at any error. A new one is as good for each table that
        has not changed since."""
        if self._cursor.failed:
            self._cursor.close()
            self._cursor = self._open()
            self._lost = set(filter(self.misses_writes, self._store.commits.last_write.copy()))

    def superseded(self, table_id: int, key: str, delta: Delta) -> Ids:
        """Its rows that have the key of one which the delta holds or removes."""
        known, ids = self._superseded.get(table_id, (None, None))
        if known is delta and ids is not None:
            return ids
        hidden = delta.hidden()
        tests = [f"= {id}" for id in hidden] if len(hidden) <= FEW_ROWS else ["IN (FROM hidden)"]
        stored = (f" UNION ALL SELECT {key} FROM t{table_id} WHERE rowid {test}" for test in tests)
        own = Pieces(delta.schema, [run.rows for run in delta.runs])
        with closing(Cursor(self._store.instance, self._interrupts)) as latest:
            relations = {"own": own, "hidden": pa.table({ROW_ID: hidden})}
            keys = latest.table(f"SELECT {key} FROM own{''.join(stored)}", relations)
        sql = f"SELECT rowid FROM t{table_id} SEMI JOIN written USING ({key})"
        with self.cursor() as cursor:
            found = np.array([id for (id,) in cursor.rows(sql, {"written": keys})], np.int64)
        self._superseded[table_id] = delta, found
        return found

    def close(self) -> None:
        self._cursor.close()

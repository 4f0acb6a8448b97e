"""The key indexes of all tables: when each is built, brought up to date and forgotten."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import AbstractContextManager, closing

from analysis.catalog.schema import Storage, Table
from qe.engines.duckdb.batches import MOST_ROWS
from qe.engines.duckdb.cursor import Cursor, Interrupts
from qe.engines.duckdb.instance import Instance
from qe.storage.changes import Changes
from qe.storage.key_index import KeyIndex
from qe.storage.keys import Key

_SCANS_BEFORE_READING = 2  # a key that is used once between two loads is not worth an index
_ENTRY_BYTES = 8


class Indexes:
    def __init__(
        self,
        instance: Instance,
        between_commits: Callable[[], AbstractContextManager[int]],
        most_bytes: int,
    ) -> None:
        """`between_commits` holds them off, and gives the number of the last."""
        self._instance = instance
        self._between_commits = between_commits
        self._most_bytes = most_bytes
        self._tables: OrderedDict[int, dict[str, KeyIndex]] = OrderedDict()  # least recent first
        self._lock = threading.Lock()

    def current(self, table_id: int, key: Key) -> KeyIndex | None:
        return self._tables.get(table_id, {}).get(key.sql)

    def of(self, table: Table, key: Key, interrupts: Interrupts) -> KeyIndex | None:
        if table.storage is not Storage.BASE:
            return None
        with self._lock:
            of_table = self._tables.setdefault(table.id, {})
            self._tables.move_to_end(table.id)
            index = of_table.get(key.sql) or of_table.setdefault(key.sql, KeyIndex(key))
        if index.is_behind:
            index.uses += 1
            if index.uses > _SCANS_BEFORE_READING and index.reading.acquire(blocking=False):
                try:
                    self._read(table.id, index, interrupts)
                finally:
                    index.uses = 0
                    index.reading.release()
        return self.current(table.id, key)

    def _read(self, table_id: int, index: KeyIndex, interrupts: Interrupts) -> None:
        with (
            self._instance.keeping_row_ids(),
            closing(Cursor(self._instance, interrupts)) as cursor,
        ):
            [(rows,)] = cursor.rows(f"SELECT count(*) FROM t{table_id}")
            if not self._make_room(rows * _ENTRY_BYTES - index.size, table_id):
                return
            with self._between_commits() as commits:
                start, index.read_at = index.begin_reading(), commits
                cursor.begin_snapshot()
            rows_sql = f"t{table_id} WHERE rowid >= {start}"
            with closing(cursor.stream(index.key.query(rows_sql), at_once=MOST_ROWS)) as batches:
                index.finish_reading(batches)

    def _make_room(self, wanted: int, kept_id: int) -> bool:
        with self._lock:
            sizes = {id: sum(i.size for i in each.values()) for id, each in self._tables.items()}
            if sizes.pop(kept_id, 0) + wanted > self._most_bytes:
                self._tables.pop(kept_id, None)
                return False
            used = sum(i.size for each in self._tables.values() for i in each.values())
            for id, size in sizes.items():
                if used + wanted > self._most_bytes:
                    used -= size
                    del self._tables[id]
            return True

    def note(self, changes: Changes) -> None:
        """While commits are held off, and before this one can be seen."""
        with self._lock:
            for table_id in changes.redefined | changes.dropped:
                self._tables.pop(table_id, None)
            for table_id, effects in changes.effects.items():
                of_table = self._tables.get(table_id, {})
                for name, index in list(of_table.items()):
                    index.is_dense &= not effects.removes
                    listing = effects.listing(index.key)
                    if listing is None and not effects.columns.isdisjoint(index.key.columns):
                        del of_table[name]
                    else:
                        index.note(listing)

    def before_checkpoint(self) -> None:
        """It closes the gaps that deleted rows have left."""
        with self._lock:
            for of_table in self._tables.values():
                for name in [name for name, index in of_table.items() if not index.is_dense]:
                    del of_table[name]

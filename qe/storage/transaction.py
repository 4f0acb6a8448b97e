"""A transaction with MySQL's manners, on an engine that has neither savepoints nor READ COMMITTED.

The engine's transaction opens at the first change. Whenever it is spoilt (by an error, a rollback
to a savepoint, or a snapshot that has grown old) it is dropped, and a new one is brought to the
same state from the journal. That is sound because the written tables are locked all the while.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from analysis.base.errors import Er, SqlError
from analysis.catalog.schema import Table
from analysis.catalog.snapshot import Edit
from qe.engines.duckdb.cursor import Cursor, Interrupts, Relations
from qe.storage.journal import Action, Change, Journal

if TYPE_CHECKING:
    from qe.storage.store import Store

_TABLE_NAME = re.compile(r"\bt(\d+)\b")  # a match inside a string costs time, nothing else


@dataclass(frozen=True, slots=True)
class Mark:
    changes: int
    edits: int


class Transaction:
    def __init__(
        self,
        store: Store,
        interrupts: Interrupts,
        *,
        journaled: bool,
        outer: Transaction | None = None,
    ) -> None:
        """Without a journal it is one statement, and any failure ends it. `outer` stays open
        around the definition of a temporary table, which may read what it has written."""
        self._outer = outer
        self.store = store
        self.interrupts = interrupts
        self.journal = Journal(store.folder.spool) if journaled else None
        self.read_only = False
        self.savepoints: dict[str, Mark] = {}
        self.locked: set[int] = set()
        self.written: set[int] = set()
        self.dropped: set[int] = set()
        self.edits: list[tuple[Edit, bool]] = []  # and whether it may be skipped when stale
        self.counters: dict[int, int] = {}  # AUTO_INCREMENT values that hold only if it commits
        self._altered: set[int] = set()  # tables that may have lost their highest value
        self._cursor: Cursor | None = None
        self._began_after = 0
        self._holds_off_checkpoints = False

    # Reading

    @contextmanager
    def reading(self, sql: str) -> Iterator[Cursor]:
        """A cursor that sees all that is committed now, and this transaction's own changes."""
        named = {int(number) for number in _TABLE_NAME.findall(sql)} if self.written else set()
        if not named.isdisjoint(self.written):
            yield self.cursor(*named)
        elif self._outer is not None:
            with self._outer.reading(sql) as cursor:
                yield cursor
        else:
            with closing(Cursor(self.store.instance, self.interrupts)) as cursor:
                yield cursor

    def rows(self, sql: str, relations: Relations | None = None) -> list[tuple[Any, ...]]:
        with self.reading(sql) as cursor:
            return cursor.rows(sql, relations or {})

    def table(self, sql: str, relations: Relations) -> pa.Table:
        with self.reading(sql) as cursor:
            return cursor.table(sql, relations)

    def cursor(self, *table_ids: int) -> Cursor:
        """The engine's transaction, with the latest commits to the given tables in view."""
        if self._cursor is None:
            return self._begin()
        if self.journal is None:
            if self._cursor.failed:
                raise SqlError(Er.ERROR_DURING_COMMIT, "The statement failed and was rolled back")
        elif self._cursor.failed or any(
            self.store.last_commit.get(table_id, 0) > self._began_after for table_id in table_ids
        ):
            return self._begin()
        return self._cursor

    def _begin(self) -> Cursor:
        self._discard()
        self.store.require_tables(self)
        self.hold_row_ids()
        self._began_after = self.store.commits
        cursor = Cursor(self.store.instance, self.interrupts)
        try:
            cursor.rows("BEGIN")
            for change in self.journal.changes() if self.journal else ():
                if change.table_id in self.written:
                    change.run(cursor)
        except BaseException:
            cursor.close()
            raise
        self._cursor = cursor
        return cursor

    def _discard(self) -> None:
        if self._cursor is not None:
            self._cursor.close()
            self._cursor = None

    # Writing

    @property
    def writes_directly(self) -> bool:
        """Whether a query may feed a table without its rows passing through our hands."""
        return self.journal is None and self._outer is None

    def hold_row_ids(self) -> None:
        """From now on a row keeps its id."""
        if not self._holds_off_checkpoints:
            self.store.instance.hold_off_checkpoints()
            self._holds_off_checkpoints = True

    def apply(self, change: Change) -> None:
        if not change.rows.num_rows:
            return
        cursor = self.cursor(change.table_id)
        if self.journal is not None:
            self.journal.add(change)
        self.written.add(change.table_id)
        if change.action is not Action.APPEND:
            self._altered.add(change.table_id)
        change.run(cursor)

    def execute(self, table_id: int, sql: str, relations: Relations | None = None) -> int:
        """Change a table in a way that cannot be repeated, and count the rows."""
        assert self.journal is None
        self.written.add(table_id)
        counted = self.cursor().rows(sql, relations or {})
        return int(counted[0][0]) if counted else 0

    def forget(self, table_id: int) -> None:
        """Leave out the changes to a temporary table that is dropped."""
        if table_id in self.written:
            self.written.remove(table_id)
            self._discard()

    def mark(self) -> Mark:
        return Mark(len(self.journal or ()), len(self.edits))

    def undo(self, mark: Mark) -> None:
        del self.edits[mark.edits :]
        if self.journal is not None and len(self.journal) > mark.changes:
            self.journal.truncate(mark.changes)
            self._discard()

    # AUTO_INCREMENT

    def next_value(self, table: Table) -> int:
        """The stored counter may lag: a row that holds a higher value is as good a record."""
        known = self.counters.get(table.id) or self.store.counters.get(table.id)
        if known is None:
            [(stored,)] = self.rows(f"SELECT max(next_value) FROM tables WHERE id = {table.id}")
            found = max(stored or 1, self.highest_value(table) + 1)
            known = self.store.counters.setdefault(table.id, found)
        return known

    def highest_value(self, table: Table) -> int:
        column = next((column for column in table.columns if column.auto_increment), None)
        if column is None:
            return 0
        [(highest,)] = self.rows(f"SELECT max(c{column.id}) FROM t{table.id}")
        return int(highest or 0)

    def advance(self, table: Table, next_value: int) -> None:
        """Values that are handed out stay used, even after a rollback."""
        counters = self.counters if table.id in self.counters else self.store.counters
        counters[table.id] = max(next_value, self.next_value(table))

    # The end

    def commit(self) -> None:
        if not self.written and not self.edits:
            return
        store = self.store
        store.require_tables(self)
        lagging = {
            table_id: store.counters[table_id]
            for table_id in self._altered & self.written
            if store.counters.get(table_id) != store.saved_counters.get(table_id)
        }
        self.counters = lagging | self.counters
        for table_id, value in self.counters.items():
            self.cursor(table_id).rows(
                f"UPDATE tables SET next_value = {value} WHERE id = {table_id}"
            )
        store.commit(self)

    def close(self) -> None:
        """Roll back whatever is not committed."""
        self._discard()
        if self.journal is not None:
            self.journal.close()
        if self._holds_off_checkpoints:
            self._holds_off_checkpoints = False
            self.store.instance.allow_checkpoints()

"""The catalog and the data, which live in one file and commit together."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress

from analysis.base.errors import Er, SqlError
from analysis.catalog.schema import Database, Table, View
from analysis.catalog.snapshot import Edit, Record, Snapshot, StaleCatalog
from qe.base.errors import StartupError
from qe.base.folder import DataFolder
from qe.engines.duckdb.cursor import Cursor, Interrupts
from qe.engines.duckdb.instance import Instance
from qe.settings import Settings
from qe.storage import records
from qe.storage.locks import LockManager
from qe.storage.transaction import Transaction


class Store:
    def __init__(self, settings: Settings, kinds: Iterable[type[Record]]) -> None:
        self.locks = LockManager()
        self.committing = threading.Lock()
        self.commits = 0
        self.last_commit: dict[int, int] = {}  # by table id: the commit that last changed it
        self.dropped: set[int] = set()
        self.counters: dict[int, int] = {}  # by table id: the next AUTO_INCREMENT value, if known
        self.saved_counters: dict[int, int] = {}
        self._id_lock = threading.Lock()
        with ExitStack() as resources:
            self.folder = resources.enter_context(closing(DataFolder(settings.data_dir)))
            self.instance = resources.enter_context(closing(Instance(self.folder, settings)))
            try:
                self.snapshot = self._load(kinds)
            except SqlError as error:
                raise StartupError(f"Cannot read {self.folder.data_file}: {error}") from None
            self._resources = resources.pop_all()

    def _load(self, kinds: Iterable[type[Record]]) -> Snapshot:
        with closing(Cursor(self.instance, Interrupts())) as cursor:
            cursor.rows(f"BEGIN; {records.SCHEMA}")
            for (table_id,) in cursor.rows("DELETE FROM tables WHERE temporary RETURNING id"):
                cursor.rows(f"DROP TABLE t{table_id}")
            [(next_id,)] = cursor.rows("SELECT max(id) FROM next_id")
            cursor.rows(f"DELETE FROM next_id WHERE id < {next_id}")
            self._next_id = self._saved_next_id = int(next_id)
            snapshot = records.load(cursor, kinds)
            cursor.finish("COMMIT")
        return snapshot

    def new_id(self) -> int:
        with self._id_lock:
            self._next_id += 1
            return self._next_id - 1

    def commit(self, transaction: Transaction) -> None:
        """Make a transaction's rows and catalog edits durable and visible, or fail."""
        cursor = transaction.cursor()
        with self.committing:
            self.require_tables(transaction)
            edits, snapshot = self._with_edits(transaction)
            next_id = self._next_id if edits else self._saved_next_id
            records.save(cursor, edits)
            if next_id != self._saved_next_id:
                # An UPDATE would conflict with any that committed since this transaction began.
                cursor.rows(f"INSERT INTO next_id VALUES ({next_id})")
            # Marked first, so that nobody who has seen these rows goes on to read older ones.
            self.last_commit.update(dict.fromkeys(transaction.written, self.commits + 1))
            try:
                cursor.finish("COMMIT")
            finally:
                self.commits += 1
            self.counters.update(transaction.counters)
            self.saved_counters.update(transaction.counters)
            self.dropped |= transaction.dropped
            self.snapshot, self._saved_next_id = snapshot, next_id

    def require_tables(self, transaction: Transaction) -> None:
        if not self.dropped.isdisjoint(transaction.written):
            message = "A table that the transaction wrote was dropped; it can only be rolled back"
            raise SqlError(Er.ERROR_DURING_COMMIT, message)

    def _with_edits(self, transaction: Transaction) -> tuple[list[Edit], Snapshot]:
        snapshot = self.snapshot
        edits = [edit for edit, optional in transaction.edits if not optional]
        if edits:
            snapshot = snapshot.apply(edits)
            _require_no_orphans(snapshot, edits)
        for edit, optional in transaction.edits:
            if optional:
                with suppress(StaleCatalog):
                    snapshot = snapshot.apply([edit])
                    edits.append(edit)
        return edits, snapshot

    def close(self) -> None:
        with self._resources, suppress(SqlError):
            self._save_counters()

    def _save_counters(self) -> None:
        """Values that were handed out and rolled back are not used again after a clean stop."""
        if self.counters:
            with closing(Cursor(self.instance, Interrupts())) as cursor:
                pairs = ", ".join(map(str, self.counters.copy().items()))
                cursor.rows(
                    f"UPDATE tables SET next_value = value FROM (VALUES {pairs}) known(id, value) "
                    "WHERE tables.id = known.id AND next_value < value"
                )


def _require_no_orphans(snapshot: Snapshot, edits: list[Edit]) -> None:
    """A table may have been created in a database since its DROP was analyzed."""
    touched = {edit.old.name for edit in edits if isinstance(edit.old, Database)}
    if gone := {name for name in touched if snapshot.get(Database, name) is None}:
        relations: list[Table | View] = [*snapshot.all(Table), *snapshot.all(View)]
        if any(relation.database in gone for relation in relations):
            raise StaleCatalog

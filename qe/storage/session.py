"""One connection's use of the data folder."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from analysis.base.errors import Er, SqlError
from analysis.catalog.schema import Storage, Table
from analysis.catalog.snapshot import Edit, Snapshot, StaleCatalog
from analysis.statement import BoundStatement
from qe.base.results import Done
from qe.engines.duckdb.cursor import Cursor, Interrupts, MissingObject
from qe.engines.duckdb.engine import DuckEngine
from qe.engines.duckdb.errors import read_only_transaction
from qe.engines.engine import Engine, Inputs
from qe.storage.definition import Definition
from qe.storage.store import Store
from qe.storage.transaction import Transaction
from qe.storage.writes import run_write


class Session:
    def __init__(self, store: Store) -> None:
        self.autocommit = True
        self.lock_wait_seconds: float = 50
        self._store = store
        self._interrupts = Interrupts()
        self._transaction: Transaction | None = None
        self._idle = Transaction(store, self._interrupts, journaled=False)  # only ever reads
        self._in_statement = False
        self._locked_tables: dict[int, bool] | None = None  # by LOCK TABLES; true for WRITE
        self._temporary: dict[int, Table] = {}
        self._retried_at: Snapshot | None = None
        self.engine: Engine = DuckEngine(self._reading)

    # Reading

    @contextmanager
    def _reading(self, sql: str) -> Iterator[Cursor]:
        try:
            with self._reader().reading(sql) as cursor:
                yield cursor
        except MissingObject:
            self._reanalyze_if_catalog_changed()
            raise

    def refresh_statistics(self, table: Table) -> None:
        with self.defining([Edit(table, table)] if table.storage is Storage.BASE else []) as work:
            work.analyze_table(table)

    def row_count(self, table: Table) -> int:
        with suppress(MissingObject):
            return int(self._reader().rows(f"SELECT count(*) FROM t{table.id}")[0][0])
        return 0

    def next_auto_increment(self, table: Table) -> int:
        with suppress(MissingObject):
            return self._reader().next_value(table)
        return 1

    def _reader(self) -> Transaction:
        if not self._in_statement:
            self._interrupts.requested = False
        return self._transaction or self._idle

    def _reanalyze_if_catalog_changed(self) -> None:
        with self._store.committing:
            snapshot = self._store.snapshot
        if snapshot is not self._retried_at:
            self._retried_at = snapshot
            raise StaleCatalog

    # Writing

    def write(self, statement: BoundStatement, inputs: Inputs) -> Done:
        with self.atomic() as transaction:
            tables = list(statement.written_tables())
            self._lock(transaction, tables)
            self.require_current(tables)
            return run_write(transaction, statement, inputs)

    def lock_for_update(self, tables: Iterable[Table]) -> None:
        stored = [table for table in tables if table.storage is Storage.BASE]
        if self.read_only and stored:
            raise read_only_transaction()
        if self._locked_tables is None:
            with self.atomic() as transaction:
                self._lock(transaction, stored)
                self.require_current(stored)

    def commit_with(self, edits: Iterable[Edit], *, optional: bool = False) -> None:
        """Add catalog edits to the transaction. An optional one is skipped if it is stale."""
        with self.atomic() as transaction:
            transaction.edits += [(edit, optional) for edit in edits]

    @contextmanager
    def atomic(self) -> Iterator[Transaction]:
        """One statement: it is undone if it fails, and under autocommit it commits at its end."""
        if self._in_statement and self._transaction is not None:
            yield self._transaction
            return
        self._interrupts.requested = False
        transaction = self._transaction or self._start(journaled=not self.autocommit)
        mark = transaction.mark()
        self._in_statement = True
        try:
            yield transaction
        except BaseException as error:
            deadlock = isinstance(error, SqlError) and error.code is Er.LOCK_DEADLOCK
            if deadlock or transaction.journal is None:
                self.rollback()
            else:
                transaction.undo(mark)
            if isinstance(error, MissingObject):
                self._reanalyze_if_catalog_changed()
            raise
        finally:
            self._in_statement = False
        if transaction.journal is None:
            self.commit()

    @contextmanager
    def defining(self, edits: Iterable[Edit], *, wait: bool = True) -> Iterator[Definition]:
        """Commit catalog edits together with the work on their tables.

        Without edits the tables are temporary ones, and an open transaction stays open. Without
        `wait` nothing is locked, and transactions that wrote a dropped table cannot commit.
        """
        edits = list(edits)
        if edits:
            self.commit()
        outer = self._transaction
        self._transaction = Transaction(self._store, self._interrupts, journaled=False, outer=outer)
        try:
            with self.atomic() as transaction:
                if wait:
                    self._lock(transaction, [e.old for e in edits if isinstance(e.old, Table)])
                self._store.snapshot.apply(edits)
                self.commit_with(edits)
                work = Definition(transaction)
                yield work
        finally:
            self._transaction = outer
        self._temporary.update(work.temporary)
        for table_id in transaction.dropped:
            self._temporary.pop(table_id, None)
            if outer is not None:
                outer.forget(table_id)

    def define(self, edits: Iterable[Edit]) -> Done:
        """Commit edits that need no work on tables."""
        with self.defining(edits):
            return Done()

    def require_current(self, tables: Iterable[Table]) -> None:
        snapshot = self._store.snapshot
        for table in tables:
            current = snapshot.get(Table, *table.key)
            if table.storage is Storage.BASE and current is not table and current != table:
                raise StaleCatalog

    # Locks

    def _lock(self, transaction: Transaction, tables: Iterable[Table]) -> None:
        for table in sorted(tables, key=lambda table: table.id):
            if table.storage is not Storage.BASE or table.id in transaction.locked:
                continue
            if self._locked_tables is None:
                self._acquire(table, exclusive=True)
                transaction.locked.add(table.id)
            elif table.id not in self._locked_tables:
                message = f"Table '{table.name}' was not locked with LOCK TABLES"
                raise SqlError(Er.TABLE_NOT_LOCKED, message)
            elif not self._locked_tables[table.id]:
                message = f"Table '{table.name}' was locked with a READ lock and can't be updated"
                raise SqlError(Er.TABLE_NOT_LOCKED_FOR_WRITE, message)

    def _acquire(self, table: Table, *, exclusive: bool) -> None:
        seconds = self.lock_wait_seconds
        self._store.locks.acquire(self, table.id, exclusive, seconds, self._interrupts)

    def lock_tables(self, read: Iterable[Table], write: Iterable[Table]) -> None:
        self.commit()
        self.unlock_tables()
        wanted = {table.id: (table, False) for table in read}
        wanted |= {table.id: (table, True) for table in write}
        self._locked_tables = {}
        try:
            for table_id, (table, exclusive) in sorted(wanted.items()):
                self._acquire(table, exclusive=exclusive)
                self._locked_tables[table_id] = exclusive
            self.require_current(table for table, _ in wanted.values())
        except BaseException:
            self.unlock_tables()
            raise

    def unlock_tables(self) -> None:
        if self._locked_tables is not None:
            try:
                self.commit()
            finally:
                self._store.locks.release(self, self._locked_tables)
                self._locked_tables = None

    # Transactions

    @property
    def in_transaction(self) -> bool:
        transaction = self._transaction
        return transaction is not None and transaction.journal is not None

    @property
    def read_only(self) -> bool:
        transaction = self._transaction
        return transaction is not None and transaction.read_only

    def begin(self, *, read_only: bool = False) -> None:
        self.commit()
        self.unlock_tables()
        self._start(journaled=True).read_only = read_only

    def _start(self, *, journaled: bool) -> Transaction:
        self._transaction = Transaction(self._store, self._interrupts, journaled=journaled)
        return self._transaction

    def commit(self) -> None:
        """If it fails, the transaction is rolled back."""
        transaction = self._reader()
        if transaction is self._idle:
            return
        try:
            transaction.commit()
        except StaleCatalog:
            if transaction.journal is None:
                raise  # it was one statement, which can be run again
            message = "The transaction was rolled back: another has taken one of its load labels"
            raise SqlError(Er.ERROR_DURING_COMMIT, message) from None
        finally:
            self.rollback()

    def rollback(self) -> None:
        transaction, self._transaction = self._transaction, None
        if transaction is not None:
            try:
                transaction.close()
            finally:
                self._store.locks.release(self, transaction.locked)

    def savepoint(self, name: str) -> None:
        with self.atomic() as transaction:
            transaction.savepoints.pop(name.lower(), None)
            transaction.savepoints[name.lower()] = transaction.mark()

    def rollback_to(self, name: str) -> None:
        transaction = self._drop_savepoints_after(name)
        transaction.undo(transaction.savepoints[name.lower()])

    def release_savepoint(self, name: str) -> None:
        del self._drop_savepoints_after(name).savepoints[name.lower()]

    def _drop_savepoints_after(self, name: str) -> Transaction:
        transaction = self._transaction
        if transaction is None or name.lower() not in transaction.savepoints:
            raise SqlError(Er.SP_DOES_NOT_EXIST, f"SAVEPOINT {name} does not exist")
        while next(reversed(transaction.savepoints)) != name.lower():
            transaction.savepoints.popitem()
        return transaction

    # The end

    def interrupt(self) -> None:
        self._interrupts.request()

    def close(self) -> None:
        self.rollback()
        self.unlock_tables()
        if self._temporary:
            with suppress(SqlError), self.defining(()) as work:  # else the next start drops them
                for table in self._temporary.values():
                    work.drop_table(table)

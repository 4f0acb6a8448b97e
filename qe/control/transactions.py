"""BEGIN, COMMIT, ROLLBACK, savepoints and LOCK TABLES."""

from __future__ import annotations

from analysis.statements.transactions import (
    BoundBegin,
    BoundEnd,
    BoundLockTables,
    BoundSavepoint,
    BoundUnlockTables,
)
from qe.base.results import Done
from qe.planning.dispatch import runs
from qe.session.context import ConnectContext
from qe.storage.session import Session


@runs(BoundBegin)
def run_begin(statement: BoundBegin, connection: ConnectContext) -> Done:
    connection.storage.commit()
    read_only = connection.read_only if statement.read_only is None else statement.read_only
    connection.next_transaction_read_only = None
    connection.storage.begin(read_only=read_only)
    return Done()


@runs(BoundEnd)
def run_end(statement: BoundEnd, connection: ConnectContext) -> Done:
    session = connection.storage
    read_only = connection.read_only
    connection.next_transaction_read_only = None
    if statement.commits:
        session.commit()
    else:
        session.rollback()
    if statement.chain:
        session.begin(read_only=read_only)
    return Done()


@runs(BoundSavepoint)
def run_savepoint(statement: BoundSavepoint, connection: ConnectContext) -> Done:
    session = connection.storage
    if not session.autocommit and not session.in_transaction and connection.read_only:
        session.begin(read_only=True)
    actions = {"ROLLBACK TO": session.rollback_to, "RELEASE": session.release_savepoint}
    actions.get(statement.action, session.savepoint)(statement.name)
    return Done()


@runs(BoundLockTables)
def run_lock_tables(statement: BoundLockTables, connection: ConnectContext) -> Done:
    if statement.write:
        connection.require_writable()
    connection.storage.lock_tables(statement.read, statement.write)
    return Done()


@runs(BoundUnlockTables)
def run_unlock_tables(statement: BoundUnlockTables, storage: Session) -> Done:
    storage.unlock_tables()
    return Done()

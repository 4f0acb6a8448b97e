"""BEGIN, COMMIT, ROLLBACK, savepoints and LOCK TABLES."""

from __future__ import annotations

from analysis.base.errors import Condition, Er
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
from qe.storage.transaction import Isolation


@runs(BoundBegin)
def run_begin(statement: BoundBegin, connection: ConnectContext) -> Done:
    replaced = connection.storage.transaction  # which, as in MySQL, passes READ ONLY on
    connection.storage.commit()
    manner, connection.next_transaction = connection.manner, {}
    read_only = (
        (replaced or manner).read_only if statement.read_only is None else statement.read_only
    )
    transaction = connection.storage.begin(manner.isolation, read_only=read_only)
    if statement.snapshot and manner.isolation is Isolation.REPEATABLE_READ:
        transaction.take_snapshot()
    elif statement.snapshot:
        message = "WITH CONSISTENT SNAPSHOT was ignored: it can be used only with REPEATABLE READ"
        connection.warn(Condition("Warning", Er.ILLEGAL_HA, message))
    return Done()


@runs(BoundEnd)
def run_end(statement: BoundEnd, connection: ConnectContext) -> Done:
    session = connection.storage
    manner, connection.next_transaction = connection.manner, {}
    if statement.commits:
        session.commit()
    else:
        session.rollback()
    if statement.chain:
        session.begin(manner.isolation, read_only=manner.read_only)
    return Done()


@runs(BoundSavepoint)
def run_savepoint(statement: BoundSavepoint, session: Session) -> Done:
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

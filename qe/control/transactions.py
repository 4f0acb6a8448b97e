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
from qe.engines.duckdb.errors import read_only_transaction
from qe.planning.dispatch import runs
from qe.session.context import ConnectContext


def require_writable(context: ConnectContext) -> None:
    if _is_read_only(context):
        raise read_only_transaction()
    if context.session.autocommit:
        context.next_transaction_read_only = None


def _is_read_only(context: ConnectContext) -> bool:
    """Of the open transaction, or else of the one that would begin now."""
    if context.session.in_transaction:
        return context.session.read_only
    if context.next_transaction_read_only is not None:
        return context.next_transaction_read_only
    return bool(context.variables["transaction_read_only"])


@runs(BoundBegin)
def run_begin(statement: BoundBegin, context: ConnectContext) -> Done:
    context.session.commit()
    read_only = _is_read_only(context) if statement.read_only is None else statement.read_only
    context.next_transaction_read_only = None
    context.session.begin(read_only=read_only)
    return Done()


@runs(BoundEnd)
def run_end(statement: BoundEnd, context: ConnectContext) -> Done:
    session = context.session
    read_only = _is_read_only(context)
    context.next_transaction_read_only = None
    if statement.commits:
        session.commit()
    else:
        session.rollback()
    if statement.chain:
        session.begin(read_only=read_only)
    return Done()


@runs(BoundSavepoint)
def run_savepoint(statement: BoundSavepoint, context: ConnectContext) -> Done:
    session = context.session
    if not session.autocommit and not session.in_transaction and _is_read_only(context):
        session.begin(read_only=True)
    actions = {"ROLLBACK TO": session.rollback_to, "RELEASE": session.release_savepoint}
    actions.get(statement.action, session.savepoint)(statement.name)
    return Done()


@runs(BoundLockTables)
def run_lock_tables(statement: BoundLockTables, context: ConnectContext) -> Done:
    if statement.write:
        require_writable(context)
    context.session.lock_tables(statement.read, statement.write)
    return Done()


@runs(BoundUnlockTables)
def run_unlock_tables(statement: BoundUnlockTables, context: ConnectContext) -> Done:
    context.session.unlock_tables()
    return Done()

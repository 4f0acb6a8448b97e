"""USE, KILL, DO and FLUSH."""

from __future__ import annotations

from typing import cast

from analysis.base.errors import Er, SqlError
from analysis.catalog.accounts import Account
from analysis.catalog.privileges import Need, Privilege
from analysis.statements.connection import BoundDo, BoundFlush, BoundKill, BoundUse
from qe.base.results import Done
from qe.planning.catalog_view import CatalogView
from qe.planning.dispatch import runs
from qe.planning.reading import evaluate
from qe.security.authorization import authority_of
from qe.session.context import ConnectContext
from qe.session.execution import Execution


@runs(BoundUse)
def run_use(statement: BoundUse, execution: Execution) -> Done:
    database = CatalogView(execution).database(statement.catalog, statement.database)
    if database is None:
        raise SqlError(Er.BAD_DB_ERROR, f"Unknown database '{statement.database}'")
    execution.connection.use(database)
    return Done()


def _is_own(victim: ConnectContext, execution: Execution) -> bool:
    """Those of one user name are, as long as the account that asks exists."""
    own = execution.connection
    exists = execution.snapshot.get(Account, *own.account) is not None
    return victim.account_id == own.account_id or (exists and victim.user == own.user)


@runs(BoundKill)
def run_kill(statement: BoundKill, execution: Execution) -> Done:
    [wanted] = evaluate([statement.connection_id], execution)
    connection_id = cast(int, wanted.value)
    victim = execution.services.connections.get(connection_id)
    if victim is None:
        raise SqlError(Er.NO_SUCH_THREAD, f"Unknown thread id: {connection_id}")
    if not _is_own(victim, execution) and not authority_of(execution).allows(Need(Privilege.ADMIN)):
        raise SqlError(Er.KILL_DENIED_ERROR, f"You are not owner of thread {connection_id}")
    victim.interrupt()
    if not statement.query_only:
        victim.peer.disconnect()
    execution.activity.check_interrupted()
    return Done()


@runs(BoundDo)
def run_do(statement: BoundDo, execution: Execution) -> Done:
    evaluate(statement.expressions, execution)
    return Done()


@runs(BoundFlush)
def run_flush(statement: BoundFlush) -> Done:
    return Done()

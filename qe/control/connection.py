"""USE, KILL, DO and FLUSH."""

from __future__ import annotations

from typing import cast

from analysis.base.errors import Er, SqlError
from analysis.catalog.privileges import Need, Privilege
from analysis.statements.connection import BoundDo, BoundFlush, BoundKill, BoundUse
from qe.base.results import Done
from qe.catalogs.view import CatalogView
from qe.planning.dispatch import runs
from qe.planning.execution import evaluate
from qe.security.authorization import allows
from qe.session.context import ConnectContext


@runs(BoundUse)
def run_use(statement: BoundUse, context: ConnectContext) -> Done:
    database = CatalogView(context).database(statement.catalog, statement.database)
    if database is None:
        raise SqlError(Er.BAD_DB_ERROR, f"Unknown database '{statement.database}'")
    context.use(database)
    return Done()


@runs(BoundKill)
def run_kill(statement: BoundKill, context: ConnectContext) -> Done:
    [wanted] = evaluate([statement.connection_id], context)
    connection_id = cast(int, wanted.value)
    victim = context.server.connections.get(connection_id)
    if victim is None:
        raise SqlError(Er.NO_SUCH_THREAD, f"Unknown thread id: {connection_id}")
    if victim.user != context.user and not allows(context, Need(Privilege.ADMIN)):
        raise SqlError(Er.KILL_DENIED_ERROR, f"You are not owner of thread {connection_id}")
    victim.interrupt()
    if not statement.query_only:
        victim.peer.disconnect()
    context.check_interrupted()
    return Done()


@runs(BoundDo)
def run_do(statement: BoundDo, context: ConnectContext) -> Done:
    evaluate(statement.expressions, context)
    return Done()


@runs(BoundFlush)
def run_flush(statement: BoundFlush, context: ConnectContext) -> Done:
    return Done()

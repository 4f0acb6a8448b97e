"""USE, KILL, DO and FLUSH."""

from __future__ import annotations

from typing import cast

from analysis.base.errors import Er, SqlError
from analysis.catalog.privileges import Need, Privilege
from analysis.statements.connection import BoundDo, BoundFlush, BoundKill, BoundUse
from qe.base.results import Done
from qe.planning.catalog_view import CatalogView
from qe.planning.dispatch import runs
from qe.planning.reading import evaluate
from qe.security.authorization import authority_of
from qe.session.execution import Execution


@runs(BoundUse)
def run_use(statement: BoundUse, execution: Execution) -> Done:
    database = CatalogView(execution).database(statement.catalog, statement.database)
    if database is None:
        raise SqlError(Er.BAD_DB_ERROR, f"Unknown database '{statement.database}'")
    execution.connection.use(database)
    return Done()


@runs(BoundKill)
def run_kill(statement: BoundKill, execution: Execution) -> Done:
    [wanted] = evaluate([statement.connection_id], execution)
    connection_id = cast(int, wanted.value)
    victim = execution.services.connections.get(connection_id)
    if victim is None:
        raise SqlError(Er.NO_SUCH_THREAD, f"Unknown thread id: {connection_id}")
    if victim.user != execution.connection.user and not authority_of(execution).allows(
        Need(Privilege.ADMIN)
    ):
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

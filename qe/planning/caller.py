"""Tells the engine's Python functions the limits of the statement that is about to call them."""

from analysis.statement import BoundStatement
from analysis.statements.ddl.bound import BoundDefinition
from analysis.statements.writes.bound import BoundWrite
from qe.engines.duckdb.callers import CALLERS, Caller
from qe.session.execution import Execution

_STRICT_MODES = frozenset({"STRICT_TRANS_TABLES", "STRICT_ALL_TABLES"})


def introduce_caller(bound: BoundStatement, execution: Execution) -> None:
    variables, activity = execution.connection.variables, execution.activity
    write = bound.load if isinstance(bound, BoundDefinition) else bound
    stores = isinstance(write, BoundWrite) and not write.ignore
    CALLERS[activity.thread] = Caller(
        execution.connection.warn,
        variables.integer("max_allowed_packet"),
        execution.services.settings.engine_memory_limit_mb,
        strict=stores and not _STRICT_MODES.isdisjoint(variables.sql_mode),
    )
    activity.held.callback(CALLERS.pop, activity.thread, None)

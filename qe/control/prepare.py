"""Prepared statements, for PREPARE and for the binary protocol alike."""

from __future__ import annotations

from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.bound.expressions import Parameter
from analysis.functions.literals import literal_of
from analysis.grammar import parse_statement
from analysis.statement import BoundStatement
from analysis.statements.prepare import (
    BoundDeallocate,
    BoundExecute,
    BoundPrepare,
    DeallocateStmt,
    ExecuteStmt,
    PrepareStmt,
)
from analysis.syntax.splitter import split_statements
from protocol.handler import Field
from qe.base.results import Done
from qe.planning.dispatch import runs
from qe.planning.environment import ConnectionEnvironment
from qe.planning.fields import field_of
from qe.security.authorization import authorize
from qe.session.context import ConnectContext, PreparedStatement

_MAX_PARAMETERS = 65535


def prepare(text: str, context: ConnectContext, charset: str = "utf8mb4") -> PreparedStatement:
    mode = context.variables.sql_mode
    sql, is_last = next(split_statements(text, lambda: mode))
    if not is_last:
        message = "You have an error in your SQL syntax; only one statement can be prepared"
        raise SqlError(Er.PARSE_ERROR, message)
    parsed = parse_statement(sql, mode, context.server.settings.max_nesting_depth, charset)
    if parsed.statement is None:
        raise SqlError(Er.EMPTY_QUERY, "Query was empty")
    if isinstance(parsed.statement, PrepareStmt | ExecuteStmt | DeallocateStmt):
        message = "This command is not supported in the prepared statement protocol yet"
        raise SqlError(Er.UNSUPPORTED_PS, message)
    if parsed.parameter_count > _MAX_PARAMETERS:
        raise SqlError(Er.PS_MANY_PARAM, "Prepared statement contains too many placeholders")
    return PreparedStatement(sql, parsed.statement, parsed)


def describe(prepared: PreparedStatement, context: ConnectContext) -> tuple[Field, ...]:
    """Check the statement and give its columns. Each execution binds it again, with its values."""
    count = prepared.parsed.parameter_count
    unknown_text = [Parameter(types.varchar(16383), index) for index in range(count)]
    try:
        bound = ConnectionEnvironment(context).analyze(prepared.statement, unknown_text)
    except SqlError as error:
        # Some arguments must be constants: a format, a JSON path, the n of NTILE.
        bound = _bind_with_samples(prepared, error, context)
    authorize(context, bound)
    return tuple(map(field_of, bound.result_columns))


def _bind_with_samples(
    prepared: PreparedStatement, failure: SqlError, context: ConnectContext
) -> BoundStatement:
    count = prepared.parsed.parameter_count
    for sample in (1, None) if count else ():
        try:
            values = [literal_of(sample)] * count
            return ConnectionEnvironment(context).analyze(prepared.statement, values)
        except SqlError:
            continue
    raise failure


def statement_to_execute(execute: BoundExecute, context: ConnectContext) -> PreparedStatement:
    prepared = _named(execute.name, "EXECUTE", context)
    if prepared.parsed.parameter_count != len(execute.arguments):
        raise SqlError(Er.WRONG_ARGUMENTS, "Incorrect arguments to EXECUTE")
    return prepared


def _named(name: str, verb: str, context: ConnectContext) -> PreparedStatement:
    if name.lower() not in context.prepared:
        message = f"Unknown prepared statement handler ({name}) given to {verb}"
        raise SqlError(Er.UNKNOWN_STMT_HANDLER, message)
    return context.prepared[name.lower()]


@runs(BoundPrepare)
def run_prepare(statement: BoundPrepare, context: ConnectContext) -> Done:
    context.prepared.pop(statement.name.lower(), None)
    limit = context.server.settings.max_prepared_stmt_count
    if len(context.prepared) >= limit:
        message = f"Can't create more than max_prepared_stmt_count ({limit}) statements"
        raise SqlError(Er.MAX_PREPARED_STMT_COUNT_REACHED, message)
    prepared = prepare(statement.text, context)
    describe(prepared, context)
    context.prepared[statement.name.lower()] = prepared
    return Done(info="Statement prepared")


@runs(BoundDeallocate)
def run_deallocate(statement: BoundDeallocate, context: ConnectContext) -> Done:
    _named(statement.name, "DEALLOCATE PREPARE", context)
    del context.prepared[statement.name.lower()]
    return Done()

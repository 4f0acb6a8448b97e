"""Answers the commands of one connection."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from mysql_mimic.types import ServerStatus

from analysis.base.errors import Er, SqlError
from analysis.catalog.schema import INTERNAL
from analysis.functions.literals import literal_of
from analysis.grammar import parse_statement
from analysis.statement import OriginStatement
from analysis.syntax.splitter import split_statements
from protocol.charsets import decode
from protocol.handler import Credential, Field, Parameter, Prepared, Reply, WireError
from qe.base.results import Done, Sent
from qe.control import commands
from qe.control.prepare import describe, prepare
from qe.planning.plan_cache import LONGEST_CACHED_TEXT, constant_answer
from qe.security import login
from qe.session.context import ConnectContext, PreparedStatement
from qe.stmt_executor import Outcome, StmtExecutor, as_sql_error

_IN_TRANSACTION = int(ServerStatus.SERVER_STATUS_IN_TRANS)
_AUTOCOMMIT = int(ServerStatus.SERVER_STATUS_AUTOCOMMIT)
_NO_BACKSLASH_ESCAPES = int(ServerStatus.SERVER_STATUS_NO_BACKSLASH_ESCAPES)
_NO_BATCHES = (
    "You have an error in your SQL syntax; several statements in one query need the client"
    " flag CLIENT_MULTI_STATEMENTS"
)


def _batch_refusal(first: str) -> SqlError:
    """The semicolon may be one in the body of a stored program, which no flag would allow."""
    try:
        parse_statement(first)
    except SqlError as error:
        if error.code is Er.NOT_SUPPORTED_YET:
            return error
    return SqlError(Er.PARSE_ERROR, _NO_BATCHES)


class ConnectProcessor:
    """The `Handler` that the wire calls."""

    def __init__(self, context: ConnectContext) -> None:
        self._context = context
        self._collation = 0  # the client's own, to which a reset returns

    def handle_query(self, query: bytes, reply: Reply) -> None:
        context = self._context
        text = self._decode(query)
        statements = split_statements(text, lambda: context.variables.sql_mode)
        for index, (sql, is_last) in enumerate(statements):
            if not is_last and not context.peer.multi_statements:
                self._refuse(text, _batch_refusal(sql), reply)
                return
            executor = StmtExecutor(context, OriginStatement(sql, index))
            if not self._answer(executor, reply, more=not is_last):
                return

    def handle_prepare(self, query: bytes) -> Prepared:
        text = self._decode(query)
        with _as_wire_error():
            try:
                prepared = prepare(text, self._context, self.client_charset)
                fields = describe(prepared, self._context)
            except Exception as error:
                executor = StmtExecutor(self._context, OriginStatement(text))
                raise executor.fail(as_sql_error(error)) from error
        return Prepared(prepared.parsed.parameter_count, fields, prepared)

    def handle_execute(
        self, prepared: Prepared, parameters: Sequence[Parameter], reply: Reply
    ) -> None:
        statement = cast(PreparedStatement, prepared.statement)
        origin = OriginStatement(statement.text)
        collation = str(self._context.variables["collation_connection"])
        try:
            values = [literal_of(value, collation) for value in parameters]
        except SqlError as error:
            self._refuse(statement.text, error, reply)
        else:
            self._answer(StmtExecutor(self._context, origin, statement.parsed, values), reply)

    def handle_init_db(self, database: str, reply: Reply) -> None:
        origin = OriginStatement(commands.use_statement(database, self._context).to_sql())
        self._answer(StmtExecutor(self._context, origin), reply)

    def handle_kill(self, connection_id: int, reply: Reply) -> None:
        self._answer(StmtExecutor(self._context, OriginStatement(f"KILL {connection_id}")), reply)

    def handle_field_list(self, table: str, wildcard: str) -> Sequence[Field]:
        with _as_wire_error():
            return commands.field_list(table, wildcard, self._context)

    def handle_statistics(self) -> str:
        return commands.statistics(self._context.server)

    def handle_reset(self) -> None:
        self._context.reset()
        commands.adopt_client(self._collation, self._context)

    def credential(self, user: str) -> Credential:
        return login.credential_for(self._context.server, user, self._context.peer.ip)

    def login(
        self, user: str, database: str, collation: int, *, proven: bool, password: bool
    ) -> None:
        context = self._context
        if context.user:
            context.reset()
        context.catalog, context.database = INTERNAL, None
        self._collation = collation or self._collation
        with _as_wire_error():
            context.log_in(user, proven=proven, password=password)
            commands.adopt_client(self._collation, context)
            if database:
                commands.enter_database(database, context)

    def answers_at_once(self, query: bytes) -> bool:
        short = len(query) <= LONGEST_CACHED_TEXT
        return short and constant_answer(self._context, self._decode(query))

    def command_arrived(self) -> None:
        self._context.server.metrics.requests.inc()

    def interrupt(self) -> None:
        self._context.interrupt()

    def close(self) -> None:
        self._context.close()

    @property
    def status_flags(self) -> int:
        variables = self._context.variables
        return (
            (_IN_TRANSACTION if self._context.session.in_transaction else 0)
            | (_AUTOCOMMIT if variables["autocommit"] else 0)
            | (_NO_BACKSLASH_ESCAPES if "NO_BACKSLASH_ESCAPES" in variables.sql_mode else 0)
        )

    @property
    def warning_count(self) -> int:
        return len(self._context.warnings)

    @property
    def client_charset(self) -> str:
        return cast(str, self._context.variables["character_set_client"])

    @property
    def results_charset(self) -> str | None:
        return cast("str | None", self._context.variables["character_set_results"])

    @property
    def idle_seconds(self) -> float:
        return self._context.variables.integer("wait_timeout")

    @property
    def write_seconds(self) -> float:
        return self._context.variables.integer("net_write_timeout")

    @property
    def max_packet_bytes(self) -> int:
        return self._context.variables.integer("max_allowed_packet")

    def _decode(self, query: bytes) -> str:
        return decode(query.rstrip(b"\0"), self.client_charset)

    def _answer(self, executor: StmtExecutor, reply: Reply, *, more: bool = False) -> bool:
        """Run a statement and send its last packet. Say whether it succeeded."""
        self._context.reply = reply
        outcome = executor.execute(reply.rows)
        self._send(outcome, reply, more=more)
        return not isinstance(outcome, SqlError)

    def _refuse(self, text: str, error: SqlError, reply: Reply) -> None:
        self._context.warnings = []
        self._send(StmtExecutor(self._context, OriginStatement(text)).fail(error), reply)

    def _send(self, outcome: Outcome, reply: Reply, *, more: bool = False) -> None:
        if isinstance(outcome, Sent):
            reply.end(more=more)
        elif isinstance(outcome, Done):
            rows = outcome.counted_rows(self._context.peer.found_rows)
            reply.ok(rows, outcome.insert_id, outcome.info, more=more)
        else:
            reply.error(outcome.code.number, outcome.code.sqlstate, outcome.message)


@contextmanager
def _as_wire_error() -> Iterator[None]:
    try:
        yield
    except SqlError as error:
        raise WireError(error.code.number, error.code.sqlstate, error.message) from error

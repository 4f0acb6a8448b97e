"""One statement's way from its text to its audit record."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

import pyarrow as pa
import structlog

from analysis.base.errors import Condition, Er, SqlError
from analysis.bound.expressions import Expr
from analysis.catalog.snapshot import StaleCatalog
from analysis.grammar import Parsed, parse_statement
from analysis.inspection.access import Access
from analysis.statement import BoundStatement, Effect, OriginStatement, Statement
from analysis.statements.prepare import BoundExecute
from analysis.syntax.masking import mask_secrets
from protocol.handler import Field
from qe.audit.event import AuditEvent
from qe.base.results import Done, Sent
from qe.control.connection_calls import with_calls_made
from qe.control.prepare import statement_to_execute
from qe.control.transactions import require_writable
from qe.control.variables import hinted
from qe.planning import dispatch
from qe.planning.environment import ConnectionEnvironment
from qe.planning.fields import field_of
from qe.planning.plan import Plan
from qe.planning.plan_cache import Lookup
from qe.security import block_rules
from qe.security.authorization import authorize
from qe.security.concealment import DeniedAccess
from qe.session.context import Activity, ConnectContext

Sink: TypeAlias = Callable[[Sequence[Field], Iterable[pa.RecordBatch]], None]
Outcome: TypeAlias = Done | Sent | SqlError

_REANALYSES = 20
_NO_ACCESS = Access()
_ONE_ROW = Sent(1)
_RUN_ID = os.urandom(8).hex()
_statement_numbers = itertools.count(1)


class StmtExecutor:
    """Every route into the server ends here, so none escapes rules, privileges or the audit."""

    def __init__(
        self,
        context: ConnectContext,
        origin: OriginStatement,
        parsed: Parsed | None = None,
        parameters: Sequence[Expr] = (),
    ) -> None:
        self._context = context
        self._origin = origin
        self._parsed = parsed
        self._parameters = parameters
        self._activity = Activity(origin, f"{_RUN_ID}-{next(_statement_numbers):016x}", time.time())
        self._began = self._phase_began = time.perf_counter()
        self._statement_type = "UNKNOWN"
        self._executed_text = ""
        self._access = _NO_ACCESS
        self._rows_sent = 0

    def execute(self, sink: Sink) -> Outcome:
        """Run the statement, hand any rows to the sink, and write the audit record."""
        context = self._context
        context.activity = self._activity
        context.earlier_warnings, context.warnings = context.warnings, []
        try:
            context.server.audit.require_writable()
            outcome = self._process(sink)
        except Exception as error:
            return self.fail(self._activity.interruption or as_sql_error(error))
        return self._conclude(outcome)

    def fail(self, error: SqlError) -> SqlError:
        """Record that the statement was refused, or failed."""
        if isinstance(error, DeniedAccess):
            self._access = error.access
        error = SqlError(error.code, mask_secrets(error.message))
        self._context.warnings.append(Condition("Error", error.code, error.message))
        self._conclude(error)
        return error

    def _process(self, sink: Sink) -> Done | Sent:
        context = self._context
        block_rules.check_text(context, self._origin.text)
        # Text that was prepared under another sql_mode may mean something else under this one.
        cacheable = self._parsed is None or self._parsed.sql_mode == context.variables.sql_mode
        cached = Lookup(context, self._origin.text, self._parameters)
        if cacheable and cached.plan is not None:
            with suppress(StaleCatalog):
                return self._run(cached.plan, sink, cached.values)

        parsed = self._parse()
        if parsed.statement is None:
            return Done()
        with hinted(context, parsed.hints):
            for _ in range(_REANALYSES):
                environment = ConnectionEnvironment(context)
                plan = self._analyze(parsed.statement, environment)
                with suppress(StaleCatalog):
                    outcome = self._run(plan, sink)
                    if cacheable and plan.reusable and environment.repeatable and not parsed.hints:
                        cached.remember(plan)
                    return outcome
                context.warnings.clear()
        raise SqlError(Er.TABLE_DEF_CHANGED, "Table definition has changed, please retry")

    def _parse(self) -> Parsed:
        context = self._context
        depth = context.server.settings.max_nesting_depth
        charset = str(context.variables["character_set_client"])
        parsed = self._parsed or parse_statement(
            self._origin.text, context.variables.sql_mode, depth, charset
        )
        self._end_phase("parse")
        if parsed.parameter_count != len(self._parameters):
            message = (
                "You have an error in your SQL syntax; '?' stands only in a prepared statement"
            )
            raise SqlError(Er.PARSE_ERROR, message)
        self._statement_type = parsed.statement.TYPE if parsed.statement else "COMMENT"
        return parsed

    def _analyze(self, statement: Statement, environment: ConnectionEnvironment) -> Plan:
        context = self._context
        bound = self._bind(statement, self._parameters, environment)
        if isinstance(bound, BoundExecute):
            prepared = statement_to_execute(bound, context)
            self._executed_text = prepared.text
            block_rules.check_text(context, prepared.text)
            statement = prepared.statement
            bound = self._bind(statement, bound.arguments, environment)
            environment.repeatable = False
        if statement.DIAGNOSTIC:
            context.warnings = context.earlier_warnings
            environment.repeatable = False
        if (settled := with_calls_made(bound, context)) is not bound:
            bound, environment.repeatable = settled, False
        plan = Plan(self._statement_type, bound)
        self._end_phase("analyze")
        return plan

    def _bind(
        self, statement: Statement, parameters: Sequence[Expr], environment: ConnectionEnvironment
    ) -> BoundStatement:
        if statement.commits_first:
            self._context.session.commit()
        return environment.analyze(statement, parameters)

    def _run(self, plan: Plan, sink: Sink, values: Sequence[object] = ()) -> Done | Sent:
        context = self._context
        self._access, self._statement_type = plan.access, plan.statement_type
        authorize(context, plan.bound, plan.access)
        block_rules.check_plan(context, plan.bound)
        plan.compile(context)
        self._end_phase("plan")

        context.found_rows_counted = False
        if plan.query is not None and plan.query.constant:
            sink(plan.query.fields, plan.query.constant)
            self._rows_sent = 1
            return _ONE_ROW
        self._set_deadline(plan.bound)
        context.check_interrupted()
        self._prepare_transaction(plan.bound)
        if plan.query is not None:
            return self._send(plan.query.fields, plan.query.batches(context, values), sink)
        result = dispatch.run(plan.bound, context)
        if isinstance(result, Done):
            return result
        return self._send([field_of(column) for column in result.columns], result.batches, sink)

    def _set_deadline(self, bound: BoundStatement) -> None:
        variables = self._context.variables
        seconds: float = variables.integer("query_timeout")
        if bound.effect is Effect.READ and (limit := variables.integer("max_execution_time")):
            seconds = min(seconds or limit, limit / 1000)
        if seconds and self._activity.interruption is None:
            self._activity.deadline = time.monotonic() + seconds
            self._context.server.watchdog.watched.add(self._context)

    def _prepare_transaction(self, bound: BoundStatement) -> None:
        session, variables = self._context.session, self._context.variables
        session.autocommit = bool(variables["autocommit"])
        session.lock_wait_seconds = variables.integer("innodb_lock_wait_timeout")
        if bound.effect is Effect.DEFINE:
            session.commit()
            require_writable(self._context)

    def _send(self, fields: Sequence[Field], batches: Iterable[pa.RecordBatch], sink: Sink) -> Sent:
        def counted() -> Iterator[pa.RecordBatch]:
            for batch in batches:
                self._context.check_interrupted()
                self._rows_sent += batch.num_rows
                yield batch

        try:
            sink(fields, counted())
        finally:
            if isinstance(batches, Generator):
                batches.close()
        return Sent(self._rows_sent)

    def _end_phase(self, name: str) -> None:
        now = time.perf_counter()
        self._activity.phases[name] = (now - self._phase_began) * 1000
        self._phase_began = now

    def _conclude(self, outcome: Outcome) -> Outcome:
        context = self._context
        context.end_activity()
        if "plan" in self._activity.phases:
            self._end_phase("execute")
        context.remember(outcome)
        seconds = time.perf_counter() - self._began
        metrics = context.server.metrics
        metrics.queries.inc()
        metrics.latency.observe(seconds)
        if isinstance(outcome, SqlError):
            metrics.errors.inc()
        if seconds * 1000 > context.server.settings.qe_slow_log_ms:
            metrics.slow_queries.inc()
        try:
            context.server.audit.write(self._audit_event(outcome, seconds))
        except SqlError as error:
            return error
        return outcome

    def _audit_event(self, outcome: Outcome, seconds: float) -> AuditEvent:
        context = self._context
        event = AuditEvent(
            time=self._activity.started,
            query_id=self._activity.query_id,
            connection_id=context.peer.connection_id,
            client_ip=context.peer.ip,
            user=context.user,
            catalog=context.catalog,
            db=context.database or "",
            stmt_index=self._origin.index,
            stmt_type=self._statement_type,
            state="EOF",
            query_time=seconds * 1000,
            return_rows=self._rows_sent,
            stmt=self._origin.text,
            executed_stmt=self._executed_text,
            access=self._access,
            phases=self._activity.phases,
            sql_mode=context.variables.sql_mode,
        )
        event.is_query = isinstance(outcome, Sent) or self._statement_type == "SELECT"
        if isinstance(outcome, Done):
            event.state, event.affected_rows = "OK", outcome.affected_rows
        elif isinstance(outcome, SqlError):
            event.state = "ERR"
            event.error_code, event.error_message = outcome.code.number, outcome.message
        return event


def as_sql_error(error: Exception) -> SqlError:
    match error:
        case SqlError():
            return error
        case ConnectionError():
            return SqlError(Er.NET_ERROR_ON_WRITE, "The client went away before its answer")
        case RecursionError():
            return SqlError(Er.STACK_OVERRUN_NEED_MORE, "The statement is nested too deeply")
        case MemoryError():
            return SqlError(Er.OUT_OF_RESOURCES, "Out of memory")
    structlog.get_logger().error("internal error", exc_info=error)
    return SqlError(
        Er.INTERNAL_ERROR, f"Internal error: {type(error).__name__}; see the server's log"
    )

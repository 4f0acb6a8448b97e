"""The state of one connection."""

from __future__ import annotations

import math
import threading
import time
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar

from analysis.base import collations
from analysis.base.errors import Condition, Er, SqlError
from analysis.base.types import Coercibility
from analysis.bound.expressions import Literal
from analysis.catalog.schema import INTERNAL, Database, Table
from analysis.grammar import Parsed
from analysis.statement import OriginStatement, Statement
from protocol.handler import Peer, Reply
from qe.base.results import Done, Sent
from qe.security import login
from qe.security.rights import Principal

if TYPE_CHECKING:
    from qe.catalogs.spark.provider import SparkSession
    from qe.engines.engine import EngineSession
    from qe.loading.records import Upload
    from qe.server import ServerState

T = TypeVar("T")


@dataclass(slots=True)
class Activity:
    """The statement that is running. Its text is not masked."""

    origin: OriginStatement
    query_id: str
    started: float  # since the epoch
    deadline: float = math.inf  # on the monotonic clock
    interruption: SqlError | None = None
    phases: dict[str, float] = field(default_factory=dict)  # milliseconds
    held: ExitStack | None = None


@dataclass(frozen=True, slots=True)
class PreparedStatement:
    text: str
    statement: Statement
    parsed: Parsed


class ConnectContext:
    def __init__(self, server: ServerState, peer: Peer) -> None:
        self.server = server
        self.peer = peer
        self.user = ""
        self.account = ("", "")
        self.catalog = INTERNAL
        self.database: str | None = None
        self.reply: Reply | None = None  # of the command that is being answered
        self.upload: Upload | None = None  # a Stream Load's body, in place of a client's file
        self.activity: Activity | None = None
        self.idle_since = time.time()
        self._activity_lock = threading.Lock()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.session = self.server.store.session()
        self.external_sessions: dict[str, SparkSession] = {}
        self.principal = Principal()
        self.variables = self.server.variables
        self.user_variables: dict[str, Literal] = {}  # by lower-case name
        self.temporary_tables: dict[tuple[str, str], Table] = {}  # by database and name
        self.prepared: dict[str, PreparedStatement] = {}
        self.warnings: list[Condition] = []
        self.earlier_warnings: list[Condition] = []
        self.next_transaction_read_only: bool | None = None
        self.last_insert_id: int = 0
        self.row_count = -1
        self.found_rows = 0
        self.found_rows_counted = False  # by the running statement itself, ignoring its LIMIT

    @property
    def query_id(self) -> str:
        return self.activity.query_id if self.activity else ""

    @property
    def phases(self) -> dict[str, float]:
        return self.activity.phases if self.activity else {}

    def log_in(self, user: str, *, proven: bool, password: bool) -> None:
        try:
            self.account = login.admit(self.server, user, self.peer, proven, password)
        except SqlError:
            self.server.metrics.refused_logins.inc()
            raise
        self.user = user
        self.server.metrics.logins.inc()
        self.server.connections[self.peer.connection_id] = self

    def use(self, database: Database) -> None:
        self.catalog, self.database = database.catalog, database.name
        if self.variables["collation_database"] != database.collation:
            self.variables = self.variables.updated(
                {
                    "collation_database": database.collation,
                    "character_set_database": collations.collation(database.collation).charset,
                }
            )

    def set_user_variable(self, name: str, value: Literal) -> None:
        held = replace(value.type, nullable=True, coercibility=Coercibility.IMPLICIT)
        self.user_variables[name.lower()] = Literal(held, value.value)

    def warn(self, condition: Condition) -> None:
        wanted = condition.level != "Note" or self.variables["sql_notes"]
        if wanted and len(self.warnings) < self.variables.integer("max_error_count"):
            self.warnings.append(condition)

    def remember(self, outcome: Done | Sent | SqlError) -> None:
        """Keep what ROW_COUNT(), FOUND_ROWS(), LAST_INSERT_ID() and SHOW WARNINGS will tell."""
        self.row_count = -1
        if isinstance(outcome, Done):
            self.row_count = outcome.counted_rows(self.peer.found_rows)
            self.last_insert_id = outcome.generated_id or self.last_insert_id
            for condition in outcome.warnings:
                self.warn(condition)
        elif isinstance(outcome, Sent) and not self.found_rows_counted:
            self.found_rows = outcome.count

    def interrupt(self, reason: SqlError | None = None, only: Activity | None = None) -> None:
        """Stop the running statement, if there is one. Safe from any thread."""
        with self._activity_lock:
            activity = self.activity
            if activity is None or (only is not None and only is not activity):
                return
            if activity.interruption is None:
                stopped = SqlError(Er.QUERY_INTERRUPTED, "Query execution was interrupted")
                activity.interruption = reason or stopped
            activity.deadline = 0
            self.server.watchdog.watched.add(self)
            for session in self._sessions():
                session.interrupt()

    def check_interrupted(self) -> None:
        if self.activity is not None and self.activity.interruption is not None:
            raise self.activity.interruption

    def hold(self, resource: AbstractContextManager[T]) -> T:
        """Until the running statement ends."""
        assert self.activity is not None
        self.activity.held = self.activity.held or ExitStack()
        return self.activity.held.enter_context(resource)

    def end_activity(self) -> None:
        if self.activity is not None and self.activity.held is not None:
            self.activity.held.close()
        with self._activity_lock:
            self.activity = None
            self.server.watchdog.watched.discard(self)
        self.idle_since = time.time()

    def reset(self) -> None:
        """Roll back and forget all but who is logged in and the current database."""
        self._let_go()
        self._start_afresh()

    def close(self) -> None:
        self.server.connections.pop(self.peer.connection_id, None)
        self._let_go()

    def _let_go(self) -> None:
        self.server.named_locks.release_all(self.peer.connection_id)
        for session in self._sessions():
            session.close()

    def _sessions(self) -> list[EngineSession]:
        return [self.session, *self.external_sessions.copy().values()]

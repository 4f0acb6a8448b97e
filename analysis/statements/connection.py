"""USE, KILL, DO and FLUSH."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import unsupported
from analysis.binder.expressions import bind_expression
from analysis.binder.scope import empty_scope
from analysis.bound.expressions import Expr
from analysis.catalog.privileges import Need, Privilege
from analysis.functions.coercion import coerce
from analysis.functions.variables import as_variable
from analysis.grammar import grammar
from analysis.statement import BoundStatement, ConnectionStatement, Effect, Statement
from analysis.syntax import nodes
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name, to_sql


@dataclass(frozen=True, slots=True)
class BoundUse(ConnectionStatement):
    """Looked up when it runs, so that only a user with rights on it learns whether it exists."""

    catalog: str
    database: str

    def needs(self) -> Iterable[Need]:
        return [Need(None, self.catalog, self.database)]


@dataclass(frozen=True, slots=True)
class UseStmt(Statement):
    TYPE: ClassVar[str] = "USE"

    database: str
    catalog: str | None = None

    def analyze(self, analyzer: Analyzer) -> BoundUse:
        return BoundUse(self.catalog or analyzer.environment.current_catalog, self.database)

    def to_sql(self) -> str:
        catalog = f"{quote_name(self.catalog)}." if self.catalog else ""
        return f"USE {catalog}{quote_name(self.database)}"


@grammar("USE")
def _use(parser: Parser) -> UseStmt:
    parser.expect("USE")
    first = parser.identifier()
    return UseStmt(parser.identifier(), first) if parser.accept(".") else UseStmt(first)


@dataclass(frozen=True, slots=True)
class BoundKill(ConnectionStatement):
    """What it needs depends on whose connection that is, so its runner checks."""

    connection_id: Expr
    query_only: bool


@dataclass(frozen=True, slots=True)
class KillStmt(Statement):
    TYPE: ClassVar[str] = "KILL"

    connection_id: nodes.Expr
    query_only: bool

    def analyze(self, analyzer: Analyzer) -> BoundKill:
        target = bind_expression(self.connection_id, empty_scope(analyzer))
        return BoundKill(coerce(target, types.BIGINT), self.query_only)

    def to_sql(self) -> str:
        return f"KILL {'QUERY' if self.query_only else 'CONNECTION'} {to_sql(self.connection_id)}"


@grammar("KILL")
def _kill(parser: Parser) -> KillStmt:
    parser.expect("KILL")
    query_only = parser.accept_one("QUERY", "CONNECTION") == "QUERY"
    return KillStmt(parser.expression(), query_only)


@dataclass(frozen=True, slots=True)
class BoundDo(ConnectionStatement):
    expressions: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class DoStmt(Statement):
    TYPE: ClassVar[str] = "DO"

    expressions: tuple[nodes.Expr, ...]

    def analyze(self, analyzer: Analyzer) -> BoundDo:
        scope = empty_scope(analyzer)
        return BoundDo(tuple(as_variable(bind_expression(e, scope)) for e in self.expressions))

    def to_sql(self) -> str:
        return "DO " + ", ".join(map(to_sql, self.expressions))


@grammar("DO")
def _do(parser: Parser) -> DoStmt:
    parser.expect("DO")
    return DoStmt(tuple(parser.comma_list(parser.expression)))


@dataclass(frozen=True, slots=True)
class BoundFlush(BoundStatement):
    @property
    def effect(self) -> Effect:
        return Effect.DEFINE

    def needs(self) -> Iterable[Need]:
        return [Need(Privilege.ADMIN)]


@dataclass(frozen=True, slots=True)
class FlushStmt(Statement):
    """Grants act at once and commits are on disk, so there is never anything left to flush."""

    TYPE: ClassVar[str] = "FLUSH"

    targets: tuple[str, ...]

    def analyze(self, analyzer: Analyzer) -> BoundFlush:
        return BoundFlush()

    def to_sql(self) -> str:
        return "FLUSH " + ", ".join(self.targets)


def _flush_target(parser: Parser) -> str:
    if log := parser.accept_one("BINARY", "ENGINE", "ERROR", "GENERAL", "RELAY", "SLOW"):
        parser.expect("LOGS")
        return f"{log} LOGS"
    caches = "PRIVILEGES", "TABLES", "TABLE", "HOSTS", "OPTIMIZER_COSTS", "USER_RESOURCES"
    return parser.expect_one(*caches, "LOGS", "STATUS")


@grammar("FLUSH")
def _flush(parser: Parser) -> FlushStmt:
    parser.expect("FLUSH")
    parser.accept_one("LOCAL", "NO_WRITE_TO_BINLOG")
    targets = parser.comma_list(lambda: _flush_target(parser))
    if not parser.at_end:
        raise unsupported("FLUSH with a table list or a lock")
    return FlushStmt(tuple(targets))

"""PREPARE, EXECUTE and DEALLOCATE PREPARE."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.bound.expressions import Expr
from analysis.grammar import grammar
from analysis.statement import ConnectionStatement, Statement
from analysis.syntax import nodes
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name, quote_string, to_sql


@dataclass(frozen=True, slots=True)
class BoundPrepare(ConnectionStatement):
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class PrepareStmt(Statement):
    TYPE: ClassVar[str] = "PREPARE"

    name: str
    source: str | nodes.UserVariable

    def analyze(self, analyzer: Analyzer) -> BoundPrepare:
        if isinstance(self.source, str):
            return BoundPrepare(self.name, self.source)
        variable = analyzer.environment.user_variable(self.source.name)
        analyzer.given(variable)  # so that the text carries its sources
        value = variable.value
        if isinstance(value, bytes):
            value = value.decode(errors="surrogateescape")
        return BoundPrepare(self.name, "NULL" if value is None else str(value))

    def to_sql(self) -> str:
        source = quote_string(self.source) if isinstance(self.source, str) else to_sql(self.source)
        return f"PREPARE {quote_name(self.name)} FROM {source}"


@dataclass(frozen=True, slots=True)
class BoundExecute(ConnectionStatement):
    """The executor binds and runs the prepared statement in its place."""

    name: str
    arguments: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class ExecuteStmt(Statement):
    TYPE: ClassVar[str] = "EXECUTE"

    name: str
    arguments: tuple[nodes.UserVariable, ...]

    def analyze(self, analyzer: Analyzer) -> BoundExecute:
        values = (analyzer.environment.user_variable(variable.name) for variable in self.arguments)
        return BoundExecute(self.name, tuple(values))

    def to_sql(self) -> str:
        using = f" USING {', '.join(map(to_sql, self.arguments))}" if self.arguments else ""
        return f"EXECUTE {quote_name(self.name)}{using}"


@dataclass(frozen=True, slots=True)
class BoundDeallocate(ConnectionStatement):
    name: str


@dataclass(frozen=True, slots=True)
class DeallocateStmt(Statement):
    TYPE: ClassVar[str] = "DEALLOCATE"

    name: str

    def analyze(self, analyzer: Analyzer) -> BoundDeallocate:
        return BoundDeallocate(self.name)

    def to_sql(self) -> str:
        return f"DEALLOCATE PREPARE {quote_name(self.name)}"


@grammar("PREPARE")
def _prepare(parser: Parser) -> PrepareStmt:
    parser.expect("PREPARE")
    name = parser.identifier()
    parser.expect("FROM")
    return PrepareStmt(name, parser.string() if parser.at_string() else parser.user_variable())


@grammar("EXECUTE")
def _execute(parser: Parser) -> ExecuteStmt:
    parser.expect("EXECUTE")
    name = parser.identifier()
    using = parser.comma_list(parser.user_variable) if parser.accept("USING") else ()
    return ExecuteStmt(name, tuple(using))


@grammar("DEALLOCATE", "PREPARE")
@grammar("DROP", "PREPARE")
def _deallocate(parser: Parser) -> DeallocateStmt:
    parser.advance()
    parser.expect("PREPARE")
    return DeallocateStmt(parser.identifier())

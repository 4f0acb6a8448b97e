"""SET of user variables, system variables, character sets and transaction characteristics."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base import collations
from analysis.base.errors import Er, SqlError, unsupported
from analysis.base.tree import Node
from analysis.binder.expressions import bind_expression
from analysis.binder.scope import empty_scope
from analysis.bound.expressions import Expr
from analysis.catalog.privileges import Need, Privilege
from analysis.functions.literals import literal_of
from analysis.functions.variables import as_variable
from analysis.grammar import grammar
from analysis.statement import BoundStatement, Effect, Statement
from analysis.syntax import nodes
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name, quote_string, to_sql

USER = "USER"
NEXT_TRANSACTION = "NEXT TRANSACTION"

_SCOPES = {"GLOBAL": "GLOBAL", "SESSION": "SESSION", "LOCAL": "SESSION"}
_ISOLATION_LEVELS = ("READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE")


@dataclass(frozen=True, slots=True)
class BoundAssignment(Node):
    scope: str  # USER, SESSION, GLOBAL or NEXT_TRANSACTION
    name: str
    value: Expr | None  # None for DEFAULT


@dataclass(frozen=True, slots=True)
class BoundSet(BoundStatement):
    assignments: tuple[BoundAssignment, ...]

    @property
    def effect(self) -> Effect:
        return Effect.CONTROL

    def needs(self) -> Iterable[Need]:
        return [Need(Privilege.ADMIN) for a in self.assignments if a.scope == "GLOBAL"]

    def variable_flows(self) -> Iterable[tuple[str, Expr]]:
        return [(a.name, a.value) for a in self.assignments if a.scope == USER and a.value]


@dataclass(frozen=True, slots=True)
class Assignment(Node):
    scope: str
    name: str
    value: nodes.Expr

    def bind(self, analyzer: Analyzer) -> list[BoundAssignment]:
        if self.scope == USER:
            value = bind_expression(self.value, empty_scope(analyzer))
            return [BoundAssignment(USER, self.name, as_variable(value))]
        return [BoundAssignment(self.scope, self.name, bind_setting(self.value, analyzer))]

    def to_sql(self) -> str:
        prefix = "@" if self.scope == USER else f"{self.scope} "
        return f"{prefix}{quote_name(self.name)} = {to_sql(self.value)}"


@dataclass(frozen=True, slots=True)
class SetCharset(Node):
    """SET NAMES, or SET CHARACTER SET, which takes the database's collation for literals."""

    names: bool
    charset: str | None  # None for DEFAULT
    collation: str | None = None

    def bind(self, analyzer: Analyzer) -> list[BoundAssignment]:
        charset = collations.charset(self.charset or "utf8mb4").name
        settings = {"character_set_client": charset, "character_set_results": charset}
        if not self.names:
            collation = analyzer.environment.variable("collation_database")
            settings["collation_connection"] = str(collation)
        elif self.collation is None:
            settings["character_set_connection"] = charset
        elif collations.collation(self.collation).charset == charset:
            settings["collation_connection"] = self.collation
        else:
            message = f"COLLATION '{self.collation}' is not valid for CHARACTER SET '{charset}'"
            raise SqlError(Er.COLLATION_CHARSET_MISMATCH, message)
        return [BoundAssignment("SESSION", k, literal_of(v)) for k, v in settings.items()]

    def to_sql(self) -> str:
        charset = "DEFAULT" if self.charset is None else quote_string(self.charset)
        collate = f" COLLATE {quote_string(self.collation)}" if self.collation else ""
        return f"{'NAMES' if self.names else 'CHARACTER SET'} {charset}{collate}"


@dataclass(frozen=True, slots=True)
class SetStmt(Statement):
    TYPE: ClassVar[str] = "SET"

    items: tuple[Assignment | SetCharset, ...]

    def analyze(self, analyzer: Analyzer) -> BoundSet:
        return BoundSet(tuple(bound for item in self.items for bound in item.bind(analyzer)))

    def to_sql(self) -> str:
        return "SET " + ", ".join(item.to_sql() for item in self.items)


@dataclass(frozen=True, slots=True)
class SetTransactionStmt(Statement):
    TYPE: ClassVar[str] = "SET"

    scope: str
    isolation: str | None
    read_only: bool | None

    def analyze(self, analyzer: Analyzer) -> BoundSet:
        settings: dict[str, str | int] = {}
        if self.isolation is not None:
            settings["transaction_isolation"] = self.isolation.replace(" ", "-")
        if self.read_only is not None:
            settings["transaction_read_only"] = int(self.read_only)
        return BoundSet(
            tuple(BoundAssignment(self.scope, k, literal_of(v)) for k, v in settings.items())
        )

    def to_sql(self) -> str:
        parts = [f"ISOLATION LEVEL {self.isolation}"] if self.isolation else []
        if self.read_only is not None:
            parts.append("READ ONLY" if self.read_only else "READ WRITE")
        scope = "" if self.scope == NEXT_TRANSACTION else f"{self.scope} "
        return f"SET {scope}TRANSACTION {', '.join(parts)}"


def bind_setting(value: nodes.Expr, analyzer: Analyzer) -> Expr | None:
    """A system variable's new value, where a bare word is its own text. None for DEFAULT."""
    match value:
        case nodes.Default(column=None):
            return None
        case nodes.ColumnName(name=word, table=None):
            return literal_of(word)
    return as_variable(bind_expression(value, empty_scope(analyzer)))


@grammar("SET")
def _set(parser: Parser) -> Statement:
    parser.expect("SET")
    if parser.accept("TRANSACTION"):
        return _transaction(parser, NEXT_TRANSACTION)
    for word, scope in _SCOPES.items():
        if parser.accept(word, "TRANSACTION"):
            return _transaction(parser, scope)

    scope = "SESSION"  # a scope holds for the rest of the list

    def item() -> Assignment | SetCharset:
        nonlocal scope
        if parser.at("PERSIST") or parser.at("PERSIST_ONLY"):
            raise unsupported("SET PERSIST")
        if word := parser.accept_one(*_SCOPES):
            scope = _SCOPES[word]
        return _charset(parser) or _assignment(parser, scope)

    return SetStmt(tuple(parser.comma_list(item)))


def _charset(parser: Parser) -> SetCharset | None:
    names = parser.accept("NAMES")
    if not (names or parser.accept("CHARACTER", "SET") or parser.accept("CHARSET")):
        return None
    if parser.accept("DEFAULT"):
        return SetCharset(names, None)
    charset = parser.charset_name()
    collated = names and parser.accept("COLLATE") and not parser.accept("DEFAULT")
    return SetCharset(names, charset, parser.charset_name() if collated else None)


def _assignment(parser: Parser, scope: str) -> Assignment:
    match parser.variable():
        case nodes.UserVariable(name=name):
            scope = USER
        case nodes.SystemVariable(name=name, scope=own_scope):
            scope = own_scope or "SESSION"
        case _:
            name = parser.identifier()
    parser.expect_one("=", ":=")
    if scope != USER:
        for word in ("ON", "ALL", "BINARY", "ROW", "SYSTEM"):  # reserved, yet values here
            if parser.accept(word):
                return Assignment(scope, name, nodes.Literal(nodes.LiteralKind.STRING, word))
        if not parser.at("DEFAULT", "(") and parser.accept("DEFAULT"):
            return Assignment(scope, name, nodes.Default())
    return Assignment(scope, name, parser.expression())


def _transaction(parser: Parser, scope: str) -> SetTransactionStmt:
    isolation, read_only = None, None
    while True:
        if isolation is None and parser.accept("ISOLATION", "LEVEL"):
            isolation = next((i for i in _ISOLATION_LEVELS if parser.accept(*i.split())), None)
            if isolation is None:
                raise parser.error()
        elif read_only is None and parser.accept("READ"):
            read_only = parser.expect_one("ONLY", "WRITE") == "ONLY"
        else:
            raise parser.error()
        if not parser.accept(","):
            return SetTransactionStmt(scope, isolation, read_only)

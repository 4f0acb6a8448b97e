"""SET PROPERTY: the block rules, limits and workload group of a user name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base.errors import unsupported
from analysis.catalog.schema import Properties
from analysis.grammar import grammar
from analysis.statement import Statement
from analysis.statements.security.base import (
    ADMINISTERS,
    BoundAdministration,
    clause,
    pairs_sql,
    resolve,
)
from analysis.statements.security.block_rules import RuleStatement
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_string

_KEYS = ("sql_block_rules", "default_workload_group", "max_user_connections", "query_timeout")


@dataclass(frozen=True, slots=True)
class BoundSetProperties(BoundAdministration):
    user: str
    properties: Properties  # with keys in lower case


@dataclass(frozen=True, slots=True)
class SetPropertyStmt(RuleStatement):
    TYPE: ClassVar[str] = "SET_PROPERTY"

    user: str | None
    properties: Properties

    def analyze(self, analyzer: Analyzer) -> BoundSetProperties:
        for key, _ in self.properties:
            if key.lower() not in _KEYS:
                raise unsupported(f"the user property {key}")
        user = resolve(analyzer, None)[0] if self.user is None else self.user
        properties = tuple((key.lower(), text) for key, text in self.properties)
        return BoundSetProperties(ADMINISTERS, user, properties)

    def to_sql(self) -> str:
        user = clause(f"FOR {quote_string(self.user or '')}", self.user is not None)
        return f"SET PROPERTY{user} {pairs_sql(self.properties)}"


@grammar("SET", "PROPERTY")
def _set_property(parser: Parser) -> Statement:
    def pair() -> tuple[str, str]:
        key = parser.name_or_string()
        parser.expect("=")
        return key, str(parser.integer()) if parser.at_integer() else parser.string()

    parser.expect("SET", "PROPERTY")
    user = parser.name_or_string() if parser.accept("FOR") else None
    return SetPropertyStmt(user, parser.comma_list(pair))

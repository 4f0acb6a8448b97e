"""CREATE, ALTER and DROP SQL_BLOCK_RULE."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.catalog.schema import Properties
from analysis.grammar import grammar
from analysis.statement import Statement
from analysis.statements.security.base import ADMINISTERS, BoundAdministration, clause, pairs_sql
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name


@dataclass(frozen=True, slots=True)
class RuleStatement(Statement):
    """No rule blocks one of these, or it could block its own removal."""


@dataclass(frozen=True, slots=True)
class BoundCreateRule(BoundAdministration):
    name: str
    properties: Properties
    if_not_exists: bool


@dataclass(frozen=True, slots=True)
class BoundAlterRule(BoundAdministration):
    name: str
    properties: Properties


@dataclass(frozen=True, slots=True)
class BoundDropRules(BoundAdministration):
    names: tuple[str, ...]
    if_exists: bool


@dataclass(frozen=True, slots=True)
class CreateSqlBlockRuleStmt(RuleStatement):
    TYPE: ClassVar[str] = "CREATE_SQL_BLOCK_RULE"

    name: str
    properties: Properties
    if_not_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundCreateRule:
        return BoundCreateRule(ADMINISTERS, self.name, self.properties, self.if_not_exists)

    def to_sql(self) -> str:
        head = f"CREATE SQL_BLOCK_RULE{clause('IF NOT EXISTS', self.if_not_exists)}"
        return f"{head} {quote_name(self.name)} PROPERTIES ({pairs_sql(self.properties)})"


@dataclass(frozen=True, slots=True)
class AlterSqlBlockRuleStmt(RuleStatement):
    TYPE: ClassVar[str] = "ALTER_SQL_BLOCK_RULE"

    name: str
    properties: Properties

    def analyze(self, analyzer: Analyzer) -> BoundAlterRule:
        return BoundAlterRule(ADMINISTERS, self.name, self.properties)

    def to_sql(self) -> str:
        properties = pairs_sql(self.properties)
        return f"ALTER SQL_BLOCK_RULE {quote_name(self.name)} PROPERTIES ({properties})"


@dataclass(frozen=True, slots=True)
class DropSqlBlockRuleStmt(RuleStatement):
    TYPE: ClassVar[str] = "DROP_SQL_BLOCK_RULE"

    names: tuple[str, ...]
    if_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundDropRules:
        return BoundDropRules(ADMINISTERS, self.names, self.if_exists)

    def to_sql(self) -> str:
        names = ", ".join(map(quote_name, self.names))
        return f"DROP SQL_BLOCK_RULE{clause('IF EXISTS', self.if_exists)} {names}"


@grammar("CREATE", "SQL_BLOCK_RULE")
def _create_rule(parser: Parser) -> Statement:
    parser.expect("CREATE", "SQL_BLOCK_RULE")
    if_not_exists = parser.accept("IF", "NOT", "EXISTS")
    return CreateSqlBlockRuleStmt(parser.name_or_string(), _properties(parser), if_not_exists)


@grammar("ALTER", "SQL_BLOCK_RULE")
def _alter_rule(parser: Parser) -> Statement:
    parser.expect("ALTER", "SQL_BLOCK_RULE")
    return AlterSqlBlockRuleStmt(parser.name_or_string(), _properties(parser))


@grammar("DROP", "SQL_BLOCK_RULE")
def _drop_rules(parser: Parser) -> Statement:
    parser.expect("DROP", "SQL_BLOCK_RULE")
    if_exists = parser.accept("IF", "EXISTS")
    return DropSqlBlockRuleStmt(parser.comma_list(parser.name_or_string), if_exists)


def _properties(parser: Parser) -> Properties:
    parser.expect("PROPERTIES")
    return parser.properties()

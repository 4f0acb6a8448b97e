"""CREATE, ALTER and DROP WORKLOAD GROUP, and granting the use of one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.catalog.schema import Properties
from analysis.grammar import grammar
from analysis.statement import Statement
from analysis.statements.security.base import (
    ADMINISTERS,
    AccountName,
    BoundAdministration,
    NamedAccount,
    accounts,
    accounts_sql,
    clause,
    pairs_sql,
    resolve_all,
)
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name, quote_string

_USAGE = ("USAGE_PRIV", "ON", "WORKLOAD", "GROUP")


@dataclass(frozen=True, slots=True)
class BoundCreateGroup(BoundAdministration):
    name: str
    properties: Properties
    if_not_exists: bool


@dataclass(frozen=True, slots=True)
class BoundAlterGroup(BoundAdministration):
    name: str
    properties: Properties


@dataclass(frozen=True, slots=True)
class BoundDropGroup(BoundAdministration):
    name: str
    if_exists: bool


@dataclass(frozen=True, slots=True)
class BoundGroupUsage(BoundAdministration):
    name: str  # or `%` for all
    grantees: tuple[AccountName, ...]
    granted: bool


@dataclass(frozen=True, slots=True)
class CreateWorkloadGroupStmt(Statement):
    TYPE: ClassVar[str] = "CREATE_WORKLOAD_GROUP"

    name: str
    properties: Properties
    if_not_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundCreateGroup:
        return BoundCreateGroup(ADMINISTERS, self.name, self.properties, self.if_not_exists)

    def to_sql(self) -> str:
        head = f"CREATE WORKLOAD GROUP{clause('IF NOT EXISTS', self.if_not_exists)}"
        return f"{head} {quote_name(self.name)} PROPERTIES ({pairs_sql(self.properties)})"


@dataclass(frozen=True, slots=True)
class AlterWorkloadGroupStmt(Statement):
    TYPE: ClassVar[str] = "ALTER_WORKLOAD_GROUP"

    name: str
    properties: Properties

    def analyze(self, analyzer: Analyzer) -> BoundAlterGroup:
        return BoundAlterGroup(ADMINISTERS, self.name, self.properties)

    def to_sql(self) -> str:
        properties = pairs_sql(self.properties)
        return f"ALTER WORKLOAD GROUP {quote_name(self.name)} PROPERTIES ({properties})"


@dataclass(frozen=True, slots=True)
class DropWorkloadGroupStmt(Statement):
    TYPE: ClassVar[str] = "DROP_WORKLOAD_GROUP"

    name: str
    if_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundDropGroup:
        return BoundDropGroup(ADMINISTERS, self.name, self.if_exists)

    def to_sql(self) -> str:
        return f"DROP WORKLOAD GROUP{clause('IF EXISTS', self.if_exists)} {quote_name(self.name)}"


@dataclass(frozen=True, slots=True)
class GrantGroupUsageStmt(Statement):
    TYPE: ClassVar[str] = "GRANT"

    name: str
    grantees: tuple[NamedAccount, ...]

    def analyze(self, analyzer: Analyzer) -> BoundGroupUsage:
        return BoundGroupUsage(ADMINISTERS, self.name, resolve_all(analyzer, self.grantees), True)

    def to_sql(self) -> str:
        return f"GRANT {usage_sql(self.name)} TO {accounts_sql(*self.grantees)}"


@dataclass(frozen=True, slots=True)
class RevokeGroupUsageStmt(Statement):
    TYPE: ClassVar[str] = "REVOKE"

    name: str
    grantees: tuple[NamedAccount, ...]

    def analyze(self, analyzer: Analyzer) -> BoundGroupUsage:
        return BoundGroupUsage(ADMINISTERS, self.name, resolve_all(analyzer, self.grantees), False)

    def to_sql(self) -> str:
        return f"REVOKE {usage_sql(self.name)} FROM {accounts_sql(*self.grantees)}"


def usage_sql(name: str) -> str:
    return f"{' '.join(_USAGE)} {quote_string(name)}"


@grammar("CREATE", "WORKLOAD", "GROUP")
def _create(parser: Parser) -> Statement:
    parser.expect("CREATE", "WORKLOAD", "GROUP")
    if_not_exists = parser.accept("IF", "NOT", "EXISTS")
    return CreateWorkloadGroupStmt(parser.name_or_string(), parser.properties(), if_not_exists)


@grammar("ALTER", "WORKLOAD", "GROUP")
def _alter(parser: Parser) -> Statement:
    parser.expect("ALTER", "WORKLOAD", "GROUP")
    name = parser.name_or_string()
    parser.expect("PROPERTIES")
    return AlterWorkloadGroupStmt(name, parser.properties())


@grammar("DROP", "WORKLOAD", "GROUP")
def _drop(parser: Parser) -> Statement:
    parser.expect("DROP", "WORKLOAD", "GROUP")
    if_exists = parser.accept("IF", "EXISTS")
    return DropWorkloadGroupStmt(parser.name_or_string(), if_exists)


@grammar("GRANT", *_USAGE)
@grammar("REVOKE", *_USAGE)
def _usage(parser: Parser) -> Statement:
    grants = parser.expect_one("GRANT", "REVOKE") == "GRANT"
    parser.expect(*_USAGE)
    name = parser.name_or_string()
    parser.expect("TO" if grants else "FROM")
    parser.accept("ROLE")
    return (GrantGroupUsageStmt if grants else RevokeGroupUsageStmt)(name, accounts(parser))

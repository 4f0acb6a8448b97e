"""SHOW GRANTS, ROLES, CREATE USER, SQL_BLOCK_RULE and PROPERTY."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.bound.expressions import Column
from analysis.catalog.privileges import Need, Privilege
from analysis.catalog.schema import INTERNAL
from analysis.grammar import grammar
from analysis.statement import Effect, Statement
from analysis.statements.security.base import (
    AccountName,
    BoundAdministration,
    NamedAccount,
    accounts,
    accounts_sql,
    clause,
    resolve,
    resolve_all,
)
from analysis.statements.security.block_rules import RuleStatement
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_name, quote_string

_TEXT = types.varchar(4096)
_RULE_COLUMNS = {
    "Name": _TEXT,
    "Sql": _TEXT,
    "SqlHash": _TEXT,
    "PartitionNum": types.BIGINT,
    "TabletNum": types.BIGINT,
    "Cardinality": types.BIGINT,
    "Global": _TEXT,
    "Enable": _TEXT,
    "RequirePartitionFilter": _TEXT,
}
_SEES_ACCOUNTS = Need(Privilege.SELECT, INTERNAL, "mysql")


@dataclass(frozen=True, slots=True)
class BoundListing(BoundAdministration):
    columns: tuple[Column, ...]

    @property
    def effect(self) -> Effect:
        return Effect.READ

    @property
    def result_columns(self) -> tuple[Column, ...]:
        return self.columns


@dataclass(frozen=True, slots=True)
class BoundShowGrants(BoundListing):
    account: AccountName
    using: tuple[AccountName, ...] | None  # None: the connection's active roles


@dataclass(frozen=True, slots=True)
class BoundShowCreateUser(BoundListing):
    account: AccountName


@dataclass(frozen=True, slots=True)
class BoundShowRoles(BoundListing):
    pass


@dataclass(frozen=True, slots=True)
class BoundShowRules(BoundListing):
    name: str | None


@dataclass(frozen=True, slots=True)
class BoundShowProperty(BoundListing):
    user: str
    like: str


@dataclass(frozen=True, slots=True)
class ShowGrantsStmt(Statement):
    TYPE: ClassVar[str] = "SHOW"

    account: NamedAccount = None
    using: tuple[NamedAccount, ...] = ()

    def analyze(self, analyzer: Analyzer) -> BoundShowGrants:
        account = resolve(analyzer, self.account)
        columns = _text_columns(analyzer, f"Grants for {'@'.join(account)}")
        using = resolve_all(analyzer, self.using) if self.using or self.account else None
        return BoundShowGrants(_unless_own(analyzer, account), columns, account, using)

    def to_sql(self) -> str:
        using = clause(f"USING {accounts_sql(*self.using)}", self.using)
        return f"SHOW GRANTS FOR {accounts_sql(self.account)}{using}"


@dataclass(frozen=True, slots=True)
class ShowCreateUserStmt(Statement):
    TYPE: ClassVar[str] = "SHOW"

    account: NamedAccount

    def analyze(self, analyzer: Analyzer) -> BoundShowCreateUser:
        account = resolve(analyzer, self.account)
        columns = _text_columns(analyzer, f"CREATE USER for {'@'.join(account)}")
        return BoundShowCreateUser(_unless_own(analyzer, account), columns, account)

    def to_sql(self) -> str:
        return f"SHOW CREATE USER {accounts_sql(self.account)}"


@dataclass(frozen=True, slots=True)
class ShowRolesStmt(Statement):
    TYPE: ClassVar[str] = "SHOW"

    def analyze(self, analyzer: Analyzer) -> BoundShowRoles:
        columns = _text_columns(analyzer, "Name", "Comment", "Users")
        return BoundShowRoles((Need(Privilege.CREATE_ROLE),), columns)

    def to_sql(self) -> str:
        return "SHOW ROLES"


@dataclass(frozen=True, slots=True)
class ShowSqlBlockRuleStmt(RuleStatement):
    TYPE: ClassVar[str] = "SHOW"

    name: str | None = None

    def analyze(self, analyzer: Analyzer) -> BoundShowRules:
        columns = tuple(analyzer.new_column(*column) for column in _RULE_COLUMNS.items())
        return BoundShowRules((Need(Privilege.ADMIN),), columns, self.name)

    def to_sql(self) -> str:
        only = clause(f"FOR {quote_name(self.name or '')}", self.name is not None)
        return f"SHOW SQL_BLOCK_RULE{only}"


@dataclass(frozen=True, slots=True)
class ShowPropertyStmt(RuleStatement):
    TYPE: ClassVar[str] = "SHOW"

    user: str | None = None
    like: str = "%"

    def analyze(self, analyzer: Analyzer) -> BoundShowProperty:
        own = resolve(analyzer, None)[0]
        user = own if self.user is None else self.user
        needs = () if user == own else (Need(Privilege.ADMIN),)
        return BoundShowProperty(needs, _text_columns(analyzer, "Key", "Value"), user, self.like)

    def to_sql(self) -> str:
        user = clause(f"FOR {quote_string(self.user or '')}", self.user is not None)
        return f"SHOW PROPERTY{user} LIKE {quote_string(self.like)}"


def _text_columns(analyzer: Analyzer, *names: str) -> tuple[Column, ...]:
    return tuple(analyzer.new_column(name, _TEXT) for name in names)


def _unless_own(analyzer: Analyzer, account: AccountName) -> tuple[Need, ...]:
    return () if account == resolve(analyzer, None) else (_SEES_ACCOUNTS,)


@grammar("SHOW", "GRANTS")
def _show_grants(parser: Parser) -> Statement:
    parser.expect("SHOW", "GRANTS")
    if not parser.accept("FOR"):
        return ShowGrantsStmt()
    account = parser.account()
    return ShowGrantsStmt(account, accounts(parser) if parser.accept("USING") else ())


@grammar("SHOW", "CREATE", "USER")
def _show_create_user(parser: Parser) -> Statement:
    parser.expect("SHOW", "CREATE", "USER")
    return ShowCreateUserStmt(parser.account())


@grammar("SHOW", "ROLES")
def _show_roles(parser: Parser) -> Statement:
    parser.expect("SHOW", "ROLES")
    return ShowRolesStmt()


@grammar("SHOW", "SQL_BLOCK_RULE")
def _show_rules(parser: Parser) -> Statement:
    parser.expect("SHOW", "SQL_BLOCK_RULE")
    return ShowSqlBlockRuleStmt(parser.name_or_string() if parser.accept("FOR") else None)


@grammar("SHOW", "PROPERTY")
def _show_property(parser: Parser) -> Statement:
    parser.expect("SHOW", "PROPERTY")
    user = parser.name_or_string() if parser.accept("FOR") else None
    return ShowPropertyStmt(user, parser.string() if parser.accept("LIKE") else "%")

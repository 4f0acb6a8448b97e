"""CREATE and DROP ROLE, and the choice of the roles that are active."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.catalog.privileges import Need, Privilege
from analysis.grammar import grammar
from analysis.statement import Effect, Statement
from analysis.statements.security.base import (
    AccountName,
    BoundAdministration,
    BoundDropAccounts,
    NamedAccount,
    accounts,
    accounts_sql,
    clause,
    resolve,
    resolve_all,
)
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_string


@dataclass(frozen=True, slots=True)
class BoundCreateRole(BoundAdministration):
    roles: tuple[AccountName, ...]
    comment: str
    if_not_exists: bool


@dataclass(frozen=True, slots=True)
class BoundSetDefaultRole(BoundAdministration):
    roles: tuple[AccountName, ...] | None
    accounts: tuple[AccountName, ...]


@dataclass(frozen=True, slots=True)
class BoundSetRole(BoundAdministration):
    roles: tuple[AccountName, ...] | None
    all_except: bool

    @property
    def effect(self) -> Effect:
        return Effect.CONTROL


@dataclass(frozen=True, slots=True)
class CreateRoleStmt(Statement):
    TYPE: ClassVar[str] = "CREATE_ROLE"

    roles: tuple[NamedAccount, ...]
    comment: str = ""
    if_not_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundCreateRole:
        needs, roles = (Need(Privilege.CREATE_ROLE),), resolve_all(analyzer, self.roles)
        return BoundCreateRole(needs, roles, self.comment, self.if_not_exists)

    def to_sql(self) -> str:
        head = f"CREATE ROLE{clause('IF NOT EXISTS', self.if_not_exists)}"
        comment = clause(f"COMMENT {quote_string(self.comment)}", self.comment)
        return f"{head} {accounts_sql(*self.roles)}{comment}"


@dataclass(frozen=True, slots=True)
class DropRoleStmt(Statement):
    TYPE: ClassVar[str] = "DROP_ROLE"

    roles: tuple[NamedAccount, ...]
    if_exists: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundDropAccounts:
        needs, roles = (Need(Privilege.DROP_ROLE),), resolve_all(analyzer, self.roles)
        return BoundDropAccounts(needs, roles, self.if_exists, roles_only=True)

    def to_sql(self) -> str:
        return f"DROP ROLE{clause('IF EXISTS', self.if_exists)} {accounts_sql(*self.roles)}"


@dataclass(frozen=True, slots=True)
class SetDefaultRoleStmt(Statement):
    TYPE: ClassVar[str] = "SET_DEFAULT_ROLE"

    roles: tuple[NamedAccount, ...] | None  # None: ALL
    accounts: tuple[NamedAccount, ...]

    def analyze(self, analyzer: Analyzer) -> BoundSetDefaultRole:
        names = resolve_all(analyzer, self.accounts)
        needs = () if set(names) == {resolve(analyzer, None)} else (Need(Privilege.CREATE_USER),)
        roles = None if self.roles is None else resolve_all(analyzer, self.roles)
        return BoundSetDefaultRole(needs, roles, names)

    def to_sql(self) -> str:
        roles = "ALL" if self.roles is None else accounts_sql(*self.roles) or "NONE"
        return f"SET DEFAULT ROLE {roles} TO {accounts_sql(*self.accounts)}"


@dataclass(frozen=True, slots=True)
class SetRoleStmt(Statement):
    TYPE: ClassVar[str] = "SET_ROLE"

    roles: tuple[NamedAccount, ...] | None  # None: DEFAULT
    all_except: bool = False

    def analyze(self, analyzer: Analyzer) -> BoundSetRole:
        roles = None if self.roles is None else resolve_all(analyzer, self.roles)
        return BoundSetRole((), roles, self.all_except)

    def to_sql(self) -> str:
        if self.roles is None:
            return "SET ROLE DEFAULT"
        names = accounts_sql(*self.roles)
        if self.all_except:
            return f"SET ROLE ALL{clause(f'EXCEPT {names}', names)}"
        return f"SET ROLE {names or 'NONE'}"


@grammar("CREATE", "ROLE")
def _create_role(parser: Parser) -> Statement:
    parser.expect("CREATE", "ROLE")
    if_not_exists = parser.accept("IF", "NOT", "EXISTS")
    roles = accounts(parser)
    return CreateRoleStmt(roles, parser.string() if parser.accept("COMMENT") else "", if_not_exists)


@grammar("DROP", "ROLE")
def _drop_role(parser: Parser) -> Statement:
    parser.expect("DROP", "ROLE")
    if_exists = parser.accept("IF", "EXISTS")
    return DropRoleStmt(accounts(parser), if_exists)


@grammar("SET", "DEFAULT", "ROLE")
def _set_default_role(parser: Parser) -> Statement:
    parser.expect("SET", "DEFAULT", "ROLE")
    roles = default_roles(parser)
    parser.expect("TO")
    return SetDefaultRoleStmt(roles, accounts(parser))


@grammar("SET", "ROLE")
def _set_role(parser: Parser) -> Statement:
    parser.expect("SET", "ROLE")
    if parser.accept("DEFAULT"):
        return SetRoleStmt(None)
    if parser.accept("ALL"):
        return SetRoleStmt(accounts(parser) if parser.accept("EXCEPT") else (), all_except=True)
    return SetRoleStmt(() if parser.accept("NONE") else accounts(parser))


def default_roles(parser: Parser) -> tuple[NamedAccount, ...] | None:
    if parser.accept("ALL"):
        return None
    return () if parser.accept("NONE") else accounts(parser)

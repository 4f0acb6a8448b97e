"""What the statements of this package share.

None of them looks an account or a rule up while it is analyzed. Its runner does, after the
privileges have been checked, so that an error cannot tell an outsider which ones exist.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.catalog.privileges import Need, Privilege
from analysis.catalog.schema import Properties
from analysis.statement import BoundStatement, Effect
from analysis.syntax.parser import Parser
from analysis.syntax.printer import quote_string

AccountName: TypeAlias = tuple[str, str]  # user and host
NamedAccount: TypeAlias = AccountName | None  # None is CURRENT_USER

ADMINISTERS = (Need(Privilege.ADMIN),)
_MAX_LENGTHS = {"user name": 32, "host name": 255}


@dataclass(frozen=True, slots=True)
class BoundAdministration(BoundStatement):
    required: tuple[Need, ...]

    @property
    def effect(self) -> Effect:
        return Effect.DEFINE

    def needs(self) -> Iterable[Need]:
        return self.required


@dataclass(frozen=True, slots=True)
class BoundDropAccounts(BoundAdministration):
    accounts: tuple[AccountName, ...]
    if_exists: bool
    roles_only: bool = False


def resolve(analyzer: Analyzer, account: NamedAccount) -> AccountName:
    if account is None:
        return analyzer.environment.facts().account
    for part, (what, longest) in zip(account, _MAX_LENGTHS.items(), strict=True):
        if len(part) > longest:
            message = f"is too long for {what} (should be no longer than {longest})"
            raise SqlError(Er.WRONG_STRING_LENGTH, f"String '{part[:70]}' {message}")
    return account[0], account[1] or "%"


def resolve_all(analyzer: Analyzer, accounts: Iterable[NamedAccount]) -> tuple[AccountName, ...]:
    return tuple(resolve(analyzer, account) for account in accounts)


def accounts(parser: Parser) -> tuple[NamedAccount, ...]:
    return parser.comma_list(parser.account)


def accounts_sql(*names: NamedAccount) -> str:
    return ", ".join("@".join(map(quote_string, n)) if n else "CURRENT_USER" for n in names)


def pairs_sql(properties: Properties) -> str:
    return ", ".join(f"{quote_string(key)} = {quote_string(value)}" for key, value in properties)


def clause(text: str, present: object) -> str:
    return f" {text}" if present else ""

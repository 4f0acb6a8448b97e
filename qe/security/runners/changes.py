"""One statement's changes to the accounts, stored all together or not at all."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from analysis.base.errors import Condition, Er, SqlError
from analysis.catalog.accounts import (
    ROOT,
    Account,
    AccountName,
    UserProperties,
    quoted,
    roles_reached,
)
from analysis.catalog.privileges import Need, Privilege
from analysis.catalog.snapshot import Edit
from analysis.syntax.printer import quote_name
from qe.base.results import Done
from qe.security.authorization import authority_of
from qe.security.rights import Rights
from qe.session.execution import Execution

_ONE_ROOT = f"there is one root, {quoted(ROOT)}"


class AccountChanges:
    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.authority = authority_of(execution)
        self.snapshot = execution.snapshot
        self._stored = {account.name: account for account in self.snapshot.all(Account)}
        self.accounts = dict(self._stored)
        self.properties = {own.user: own for own in self.snapshot.all(UserProperties)}

    def put(self, account: Account) -> None:
        self.accounts[account.name] = account

    def add(self, account: Account, operation: str, *, if_not_exists: bool = False) -> None:
        if account.name in self.accounts:
            if not if_not_exists:
                raise failed(operation, account.name, "the account already exists")
            self._note(Er.USER_ALREADY_EXISTS, account.name, "already exists")
        elif account.user == ROOT[0] or not account.user:
            raise failed(operation, account.name, _ONE_ROOT if account.user else "it has no name")
        else:
            self.require_authority_over(account.user)
            self.put(replace(account, id=account.id or self.execution.services.store.new_id()))

    def existing(
        self, name: AccountName, operation: str, *, if_exists: bool = False
    ) -> Account | None:
        if name in self.accounts:
            self.require_authority_over(name[0])
        elif if_exists:
            self._note(Er.USER_DOES_NOT_EXIST, name, "does not exist")
        else:
            cause = _ONE_ROOT if name[0] == ROOT[0] else "the account does not exist"
            raise failed(operation, name, cause)
        return self.accounts.get(name)

    def remove(self, name: AccountName, operation: str) -> None:
        if name == ROOT:
            raise failed(operation, name, "root must remain")
        del self.accounts[name]
        for account in list(self.accounts.values()):
            self.put(without_roles(account, [name]))

    def rename(self, account: Account, name: AccountName) -> None:
        self.add(replace(account, user=name[0], host=name[1]), "RENAME USER")
        self.remove(account.name, "RENAME USER")
        if own := self.properties.get(account.user):
            kept = self.properties.get(name[0], own)
            rules = tuple(dict.fromkeys((*kept.rules, *own.rules)))
            self.properties[name[0]] = replace(kept, user=name[0], rules=rules)

    def known(self, name: AccountName) -> Account:
        if name not in self.accounts:
            raise SqlError(Er.UNKNOWN_AUTHID, f"Unknown authorization ID {backquoted(name)}")
        return self.accounts[name]

    def require_authority_over(self, user: str) -> None:
        """Only an administrator touches an administrator, or CREATE USER would be as good."""
        namesakes = [name for name in self._stored if name[0] == user]
        if Rights(roles_reached(self.snapshot, namesakes)).has(Privilege.ADMIN, ()):
            self.authority.require([Need(Privilege.ADMIN)])

    def require_authority_to_grant(self, role: AccountName) -> None:
        own = self.authority.rights
        if own.has(Privilege.ADMIN, ()) or role in own.administered_roles:
            return
        conferred = Rights(roles_reached(self.snapshot, [role]))
        if not (own.has(Privilege.GRANT_OPTION, ()) and own.covers(conferred)):
            raise self.authority.denial(Need(Privilege.ADMIN))

    def commit(self) -> Done:
        """What was left alone must not have changed meanwhile either: a role may be gone."""
        names = {**self._stored, **self.accounts}
        edits = [Edit(self._stored.get(name), self.accounts.get(name)) for name in names]
        users = {user for user, _ in self.accounts}
        for user, own in self.properties.items():
            stored = self.snapshot.get(UserProperties, user)
            edits.append(Edit(stored, own if user in users else None))
        return self.execution.storage.define(edits)

    def _note(self, code: Er, name: AccountName, fact: str) -> None:
        self.execution.connection.warn(
            Condition("Note", code, f"Authorization ID {quoted(name)} {fact}.")
        )


def without_roles(account: Account, roles: Iterable[AccountName]) -> Account:
    gone = set(roles)

    def remaining(names: Iterable[AccountName]) -> tuple[AccountName, ...]:
        return tuple(name for name in names if name not in gone)

    if gone.isdisjoint(account.roles):
        return account
    return replace(
        account,
        roles=remaining(account.roles),
        administered_roles=remaining(account.administered_roles),
        default_roles=account.default_roles and remaining(account.default_roles),
    )


def backquoted(name: AccountName) -> str:
    """As SQL spells an account."""
    return "@".join(map(quote_name, name))


def failed(operation: str, name: AccountName, cause: str) -> SqlError:
    return SqlError(Er.CANNOT_USER, f"Operation {operation} failed for {quoted(name)} ({cause})")


def no_such_grant(name: AccountName) -> SqlError:
    message = f"There is no such grant defined for user '{name[0]}' on host '{name[1]}'"
    return SqlError(Er.NONEXISTING_GRANT, message)


def require_granted(roles: Iterable[AccountName], account: Account) -> None:
    for role in roles:
        if role not in account.roles:
            message = f"{backquoted(role)} is not granted to {backquoted(account.name)}"
            raise SqlError(Er.ROLE_NOT_GRANTED, message)

"""Creating, changing and dropping users and roles."""

from __future__ import annotations

import dataclasses
import re
from dataclasses import replace

from analysis.base.errors import Er, SqlError
from analysis.catalog.accounts import ROOT, Account
from analysis.catalog.privileges import Need, Privilege
from analysis.statements.security.base import BoundDropAccounts
from analysis.statements.security.roles import BoundCreateRole, BoundSetDefaultRole, BoundSetRole
from analysis.statements.security.users import (
    BoundAlterUser,
    BoundCreateUser,
    BoundRenameUser,
    BoundSetPassword,
    Identification,
    UserOptions,
)
from protocol.passwords import CACHING_SHA2, NATIVE, make_credential, password_matches
from qe.base.results import Done
from qe.planning.dispatch import runs
from qe.security.login import credential_of
from qe.security.runners.changes import AccountChanges, failed, require_granted
from qe.session.execution import Execution

_HASH_FORMATS = {
    NATIVE: re.compile(r"(\*[0-9A-F]{40})?"),
    CACHING_SHA2: re.compile(r"(pbkdf2-sha256\$[1-9][0-9]{3,5}\$[0-9a-f]{32}\$[0-9a-f]{64})?"),
}


@runs(BoundCreateUser)
def create_user(statement: BoundCreateUser, execution: Execution) -> Done:
    changes = AccountChanges(execution)
    for role in statement.roles:
        changes.require_authority_to_grant(role)
        changes.known(role)
    for name, identification in statement.users:
        account = Account(*name, roles=tuple(sorted(set(statement.roles))))
        account = _with_options(_identified(account, identification), statement.options)
        changes.add(account, "CREATE USER", if_not_exists=statement.if_not_exists)
    return changes.commit()


@runs(BoundCreateRole)
def create_role(statement: BoundCreateRole, execution: Execution) -> Done:
    changes = AccountChanges(execution)
    for name in statement.roles:
        role = Account(*name, is_role=True, locked=True, comment=statement.comment)
        changes.add(role, "CREATE ROLE", if_not_exists=statement.if_not_exists)
    return changes.commit()


@runs(BoundAlterUser)
def alter_user(statement: BoundAlterUser, execution: Execution) -> Done:
    changes = AccountChanges(execution)
    for name, identification in statement.users:
        if account := changes.existing(name, "ALTER USER", if_exists=statement.if_exists):
            if name == ROOT and statement.options.locked:
                raise failed("ALTER USER", name, "root cannot be locked")
            changes.put(_with_options(_identified(account, identification), statement.options))
    return changes.commit()


@runs(BoundSetPassword)
def set_password(statement: BoundSetPassword, execution: Execution) -> Done:
    changes = AccountChanges(execution)
    if statement.account not in changes.accounts:
        raise SqlError(Er.PASSWORD_NO_MATCH, "Can't find any matching row in the user table")
    changes.require_authority_over(statement.account[0])
    changes.put(_identified(changes.accounts[statement.account], statement.identification))
    return changes.commit()


@runs(BoundRenameUser)
def rename_user(statement: BoundRenameUser, execution: Execution) -> Done:
    changes = AccountChanges(execution)
    for old, new in statement.renames:
        if account := changes.existing(old, "RENAME USER"):
            if any(old in other.roles for other in changes.accounts.values()):
                raise SqlError(Er.RENAME_ROLE, "Renaming of a role identifier is forbidden")
            changes.rename(account, new)
    return changes.commit()


@runs(BoundDropAccounts)
def drop_accounts(statement: BoundDropAccounts, execution: Execution) -> Done:
    changes = AccountChanges(execution)
    operation = "DROP ROLE" if statement.roles_only else "DROP USER"
    for name in statement.accounts:
        if account := changes.existing(name, operation, if_exists=statement.if_exists):
            if not account.is_role:
                changes.authority.require([Need(Privilege.CREATE_USER)])
            changes.remove(name, operation)
    return changes.commit()


@runs(BoundSetDefaultRole)
def set_default_role(statement: BoundSetDefaultRole, execution: Execution) -> Done:
    changes = AccountChanges(execution)
    for name in statement.accounts:
        account = changes.known(name)
        if name != execution.connection.account:
            changes.require_authority_over(account.user)
        require_granted(statement.roles or (), account)
        changes.put(replace(account, default_roles=statement.roles))
    return changes.commit()


@runs(BoundSetRole)
def set_role(statement: BoundSetRole, execution: Execution) -> Done:
    name, roles = execution.connection.account, statement.roles
    account = execution.snapshot.get(Account, *name) or Account(*name)
    if statement.all_except:
        roles = tuple(role for role in account.roles if role not in (roles or ()))
    require_granted(roles or (), account)
    execution.connection.roles = roles
    return Done()


def _identified(account: Account, said: Identification) -> Account:
    if not said:
        return account
    if said.replaces is not None and not password_matches(credential_of(account), said.replaces):
        raise SqlError(Er.INCORRECT_CURRENT_PASSWORD, "Incorrect current password")
    if said.hashed is None:
        credential = make_credential(said.password or "", said.plugin or account.plugin)
        return replace(account, plugin=credential.plugin, verifier=credential.verifier)
    plugin = said.plugin or NATIVE
    if not _HASH_FORMATS[plugin].fullmatch(said.hashed):
        raise SqlError(Er.PASSWORD_FORMAT, "The password hash doesn't have the expected format.")
    return replace(account, plugin=plugin, verifier=said.hashed)


def _with_options(account: Account, options: UserOptions) -> Account:
    said = {name: value for name, value in dataclasses.asdict(options).items() if value is not None}
    return replace(account, **said)

"""Keeping the workload groups and users' properties."""

from __future__ import annotations

import re
from dataclasses import replace

from analysis.base.errors import Condition, Er, SqlError
from analysis.catalog.accounts import Account, UserProperties, quoted
from analysis.catalog.schema import Properties
from analysis.catalog.snapshot import Edit, Snapshot
from analysis.statements.security.properties import BoundSetProperties
from analysis.statements.security.workload import (
    BoundAlterGroup,
    BoundCreateGroup,
    BoundDropGroup,
    BoundGroupUsage,
)
from qe.base.results import Done
from qe.planning.catalog_view import CatalogView
from qe.planning.dispatch import runs
from qe.security.block_rules import existing_rule
from qe.security.runners.changes import AccountChanges, no_such_grant
from qe.session.context import ConnectContext
from qe.session.execution import Execution
from qe.storage.session import Session
from qe.workload.groups import LARGEST, NORMAL, WorkloadGroup, existing_group, find_group

_HELD = ("max_concurrency", "max_queue_size", "queue_timeout")
# Doris's backends hold these. One embedded engine serves all groups.
_OF_BACKENDS = re.compile(
    r"cpu_(share|hard_limit)|(min|max)_(cpu|memory)_percent|enable_memory_overcommit"
    r"|memory_(limit|low_watermark|high_watermark)|spill_threshold_(low|high)_watermark"
    r"|((min|max)_remote_)?scan_thread_num|(remote_)?read_bytes_per_second"
    r"|write_buffer_ratio|slot_memory_policy|tag|compute_group"
)


@runs(BoundCreateGroup)
def create_group(statement: BoundCreateGroup, execution: Execution) -> Done:
    if not re.fullmatch(r"[\w-]{1,64}", statement.name):
        raise _refusal("A workload group's name is 1 to 64 letters, digits, '_' and '-'")
    if find_group(execution.snapshot, statement.name):
        if statement.if_not_exists:
            return Done()
        raise _refusal(f"Workload group '{statement.name}' already exists")
    group = WorkloadGroup(statement.name, NORMAL.id + CatalogView(execution).new_id())
    group = _configured(group, statement.properties, execution.connection)
    return execution.storage.define([Edit(None, group)])


@runs(BoundAlterGroup)
def alter_group(statement: BoundAlterGroup, snapshot: Snapshot, connection: ConnectContext) -> Done:
    group = _configured(existing_group(snapshot, statement.name), statement.properties, connection)
    return connection.storage.define([Edit(snapshot.get(WorkloadGroup, group.name), group)])


@runs(BoundDropGroup)
def drop_group(statement: BoundDropGroup, snapshot: Snapshot, storage: Session) -> Done:
    name = statement.name
    if name == NORMAL.name:
        raise _refusal(f"Workload group '{name}' cannot be dropped")
    if statement.if_exists and not find_group(snapshot, name):
        return Done()
    edits = [Edit(existing_group(snapshot, name), None)]
    for properties in snapshot.all(UserProperties):
        if properties.default_workload_group == name:
            raise _refusal(f"Workload group '{name}' is the default of user '{properties.user}'")
    edits += [Edit(each, _with_usage(each, name, held=False)) for each in snapshot.all(Account)]
    return storage.define(edits)


@runs(BoundGroupUsage)
def change_usage(statement: BoundGroupUsage, execution: Execution) -> Done:
    changes = AccountChanges(execution)
    if statement.name != "%":
        existing_group(changes.snapshot, statement.name)
    for name in statement.grantees:
        if (account := changes.accounts.get(name)) is None:
            raise SqlError(Er.UNKNOWN_AUTHID, f"Unknown authorization ID {quoted(name)}")
        if not statement.granted and statement.name not in account.workload_groups:
            raise no_such_grant(name)
        changes.put(_with_usage(account, statement.name, held=statement.granted))
    return changes.commit()


@runs(BoundSetProperties)
def set_properties(statement: BoundSetProperties, snapshot: Snapshot, storage: Session) -> Done:
    if all(account.user != statement.user for account in snapshot.all(Account)):
        raise _refusal(f"Unknown user '{statement.user}'")
    stored = snapshot.get(UserProperties, statement.user)
    new, unchanged = stored or UserProperties(statement.user), []
    for key, text in statement.properties:
        match key:
            case "sql_block_rules":
                names = dict.fromkeys(filter(None, map(str.strip, text.split(","))))
                new = replace(new, rules=tuple(existing_rule(snapshot, n).name for n in names))
            case "default_workload_group":
                name = text and existing_group(snapshot, text).name
                new = replace(new, default_workload_group=name)
                unchanged.append(snapshot.get(WorkloadGroup, name))
            case "max_user_connections":
                new = replace(new, max_user_connections=_user_limit(key, text))
            case "query_timeout":
                new = replace(new, query_timeout=_user_limit(key, text))
    return storage.define([Edit(stored, new), *(Edit(each, each) for each in unchanged if each)])


def _with_usage(account: Account, name: str, *, held: bool) -> Account:
    names = {*account.workload_groups, name} if held else set(account.workload_groups) - {name}
    return replace(account, workload_groups=tuple(sorted(names)))


def _configured(
    group: WorkloadGroup, properties: Properties, connection: ConnectContext
) -> WorkloadGroup:
    held = {key: getattr(group, key) for key in _HELD}
    for key, text in properties:
        if key.lower() in held:
            held[key.lower()] = _number(key, text)
        elif _OF_BACKENDS.fullmatch(key.lower()):
            message = f"{key} has no effect: a workload group holds only {', '.join(_HELD)}"
            connection.warn(Condition("Warning", Er.NOT_SUPPORTED_YET, message))
        else:
            raise _refusal(f"{key} is not a property of a workload group")
    group = replace(group, **held)
    if group.max_queue_size and not group.queue_timeout:
        message = "max_queue_size has no effect while queue_timeout is 0: nothing waits"
        connection.warn(Condition("Warning", Er.UNKNOWN_ERROR, message))
    return group


def _user_limit(key: str, text: str) -> int:
    return 0 if text in ("", "-1") else _number(key, text)


def _number(key: str, text: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", text) or int(text) > LARGEST:
        raise _refusal(f"{key} should be a whole number from 0 to {LARGEST}")
    return int(text)


def _refusal(message: str) -> SqlError:
    return SqlError(Er.UNKNOWN_ERROR, message)

"""Workload groups as the catalog stores them, and which one a connection is in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from analysis.base.errors import Er, SqlError
from analysis.catalog.accounts import Account, UserProperties, quoted, roles_reached
from analysis.catalog.snapshot import Key, Record, Snapshot
from qe.security.authorization import authority_of
from qe.session.execution import Execution

LARGEST = 2**31 - 1


@dataclass(frozen=True, slots=True)
class WorkloadGroup(Record):
    KIND: ClassVar[str] = "workload_group"

    name: str
    id: int
    max_concurrency: int = LARGEST
    max_queue_size: int = 0
    queue_timeout: int = 0  # milliseconds

    @property
    def key(self) -> Key:
        return (self.name,)


# The group of those who are bound to none. It is stored only once it has been altered.
NORMAL = WorkloadGroup("normal", 1)


def all_groups(snapshot: Snapshot) -> list[WorkloadGroup]:
    by_id = {group.id: group for group in (NORMAL, *snapshot.all(WorkloadGroup))}
    return [by_id[id] for id in sorted(by_id)]


def find_group(snapshot: Snapshot, name: str) -> WorkloadGroup | None:
    return snapshot.get(WorkloadGroup, name) or (NORMAL if name == NORMAL.name else None)


def existing_group(snapshot: Snapshot, name: str) -> WorkloadGroup:
    if group := find_group(snapshot, name):
        return group
    raise SqlError(Er.UNKNOWN_ERROR, f"Workload group '{name}' does not exist")


def may_use(execution: Execution, name: str) -> bool:
    authority, connection = authority_of(execution), execution.connection
    if name == _bound_name(execution) or authority.is_administrator:
        return True
    account = authority.snapshot.get(Account, *connection.account)
    if account is None:
        return False
    roles = roles_reached(authority.snapshot, account.active_roles(connection.roles))
    return any({name, "%"} & set(holder.workload_groups) for holder in (account, *roles))


def usable_group(execution: Execution, name: str) -> WorkloadGroup:
    if not may_use(execution, name):
        user = quoted(execution.connection.account)
        message = f"Access denied; {user} needs USAGE_PRIV on workload group '{name}'"
        raise SqlError(Er.SPECIFIC_ACCESS_DENIED_ERROR, message)
    return existing_group(execution.snapshot, name)


def current_group(execution: Execution) -> WorkloadGroup:
    if chosen := execution.connection.variables["workload_group"]:
        return usable_group(execution, str(chosen))
    return existing_group(execution.snapshot, _bound_name(execution))


def _bound_name(execution: Execution) -> str:
    properties = execution.snapshot.get(UserProperties, execution.connection.user)
    return (properties.default_workload_group if properties else "") or NORMAL.name

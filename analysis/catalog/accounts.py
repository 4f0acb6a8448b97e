"""Users and roles as the catalog stores them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

from analysis.catalog.privileges import Level, Privilege
from analysis.catalog.snapshot import Key, Record, Snapshot

AccountName = tuple[str, str]  # user and host

ROOT: AccountName = ("root", "%")


@dataclass(frozen=True, slots=True)
class Grant:
    level: Level
    privileges: tuple[Privilege, ...]


@dataclass(frozen=True, slots=True)
class Account(Record):
    """A user or a role. As in MySQL they share their names, and a role cannot log in."""

    KIND: ClassVar[str] = "account"

    user: str
    host: str
    plugin: str = "caching_sha2_password"
    verifier: str = ""
    is_role: bool = False
    locked: bool = False
    requires_tls: bool = False
    comment: str = ""
    grants: tuple[Grant, ...] = ()
    roles: tuple[AccountName, ...] = ()
    administered_roles: tuple[AccountName, ...] = ()  # those granted WITH ADMIN OPTION
    default_roles: tuple[AccountName, ...] | None = None  # None: every role that it is granted
    max_user_connections: int = 0  # 0 is no limit of its own
    workload_groups: tuple[str, ...] = ()  # that it may choose; `%` is all
    id: int = 0  # it outlives a rename, and no later account of the name has it
    audited_as: str = ""  # the user name of its audit records from before accounts had ids

    @property
    def key(self) -> Key:
        return self.name

    @property
    def name(self) -> AccountName:
        return (self.user, self.host)

    def privileges_at(self, level: Level) -> frozenset[Privilege]:
        return frozenset(
            p for grant in self.grants if grant.level == level for p in grant.privileges
        )

    def with_privileges_at(self, level: Level, privileges: frozenset[Privilege]) -> Account:
        grants = [grant for grant in self.grants if grant.level != level]
        if privileges:
            grants.append(Grant(level, tuple(p for p in Privilege if p in privileges)))
        grants.sort(key=lambda grant: (len(grant.level), grant.level))
        return replace(self, grants=tuple(grants))

    def active_roles(self, chosen: tuple[AccountName, ...] | None = None) -> list[AccountName]:
        """Those chosen by SET ROLE, or else the default ones, as far as they are still granted."""
        wanted = self.default_roles if chosen is None else chosen
        return [role for role in self.roles if wanted is None or role in wanted]


@dataclass(frozen=True, slots=True)
class UserProperties(Record):
    """What SET PROPERTY gives a user name, whatever its host. A limit of 0 is none."""

    KIND: ClassVar[str] = "block_rule_binding"

    user: str
    rules: tuple[str, ...] = ()  # a name whose block rule was dropped is skipped
    default_workload_group: str = ""
    max_user_connections: int = 0
    query_timeout: int = 0  # seconds

    @property
    def key(self) -> Key:
        return (self.user,)


def roles_reached(snapshot: Snapshot, roles: Iterable[AccountName]) -> Iterator[Account]:
    """The roles, and the roles that they are granted in turn."""
    pending, seen = list(roles), set()
    while pending:
        name = pending.pop()
        if name not in seen and (role := snapshot.get(Account, *name)) is not None:
            seen.add(name)
            pending.extend(role.roles)
            yield role


def quoted(name: AccountName) -> str:
    """As error messages spell an account."""
    return f"'{name[0]}'@'{name[1]}'"

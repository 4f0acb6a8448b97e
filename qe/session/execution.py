"""One statement of one connection of the server, and how a function asks for a part of that.

A runner or a system table names what it needs by the types of its parameters:

    @runs(BoundShowRoles)
    def show_roles(statement: BoundShowRoles, snapshot: Snapshot) -> Rows: ...
"""

from __future__ import annotations

import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from analysis.catalog.snapshot import Snapshot
from qe.session.activity import Activity
from qe.session.context import ConnectContext
from qe.session.services import Services
from qe.storage.session import Session

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Execution:
    services: Services
    connection: ConnectContext
    activity: Activity

    @property
    def snapshot(self) -> Snapshot:
        """The catalog as it is now."""
        return self.services.store.snapshot

    @property
    def storage(self) -> Session:
        return self.connection.storage

    @property
    def place(self) -> tuple[str, str | None]:
        """The catalog and database of its names. A prepared statement keeps those it had."""
        return self.activity.prepared_in or (self.connection.catalog, self.connection.database)

    def part(self, kind: type[T]) -> T:
        return cast(T, _PARTS[kind](self) if kind in _PARTS else self.services.by_class[kind])


_PARTS: dict[type, Callable[[Execution], object]] = {
    Execution: lambda execution: execution,
    ConnectContext: lambda execution: execution.connection,
    Activity: lambda execution: execution.activity,
    Snapshot: lambda execution: execution.snapshot,
    Session: lambda execution: execution.storage,
}


def supplies(make: Callable[[Execution], T]) -> Callable[[Execution], T]:
    """Let functions ask for the type that this one returns."""
    _PARTS[typing.get_type_hints(make)["return"]] = make
    return make


def supplied(function: Callable[..., T]) -> Callable[[Any, Execution], T]:
    """The function, taking its first argument and an execution to find the others in."""
    _, *kinds = (kind for name, kind in typing.get_type_hints(function).items() if name != "return")
    return lambda first, execution: function(first, *map(execution.part, kinds))

"""Locks on anything that has a name, granted in the order asked for.

The manager also remembers when each was last given up by a commit. So whoever reads first and
locks afterwards can tell whether what it read still holds.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import IntEnum

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.cursor import Interrupts

_POLL_SECONDS = 0.05  # how soon a waiter notices that it was interrupted
_REMEMBERED = 50_000


class Mode(IntEnum):
    SOME_SHARED = 1  # of a table, to take such locks on some of its rows
    SOME_EXCLUSIVE = 2
    SHARED = 4
    EXCLUSIVE = 8


_CONFLICTS: dict[Mode, int] = {
    Mode.SOME_SHARED: Mode.EXCLUSIVE,
    Mode.SOME_EXCLUSIVE: Mode.SHARED | Mode.EXCLUSIVE,
    Mode.SHARED: Mode.SOME_EXCLUSIVE | Mode.EXCLUSIVE,
    Mode.EXCLUSIVE: sum(Mode),
}


@dataclass(eq=False, slots=True)
class _Request:
    owner: object
    name: Hashable
    mode: Mode


class LockManager:
    def __init__(self) -> None:
        self.clock = 0  # advances whenever locks are let go
        self._released = threading.Condition()
        self._holders: dict[Hashable, dict[object, int]] = {}  # and the sum of each one's modes
        self._waiting: dict[object, _Request] = {}  # by owner, the earliest first
        self._changed: dict[Hashable, int] = {}  # the clock then, the earliest first
        self._forgotten_until = 0

    def take(self, owner: object, names: Iterable[Hashable], mode: Mode) -> list[Hashable]:
        """Without waiting, and up to the first that is not free. Gives those that it took."""
        taken = []
        with self._released:
            for name in names:
                contested = name in self._holders or self._waiting
                if contested and self._blockers(_Request(owner, name, mode)):
                    break
                self._grant(owner, name, mode)
                taken.append(name)
        return taken

    def wait_for(
        self, owner: object, name: Hashable, mode: Mode, seconds: float, interrupts: Interrupts
    ) -> None:
        request, deadline = _Request(owner, name, mode), time.monotonic() + seconds
        with self._released:
            self._waiting[owner] = request
            try:
                if self._waits_for_itself(request):
                    message = "Deadlock found when trying to get lock; try restarting transaction"
                    raise SqlError(Er.LOCK_DEADLOCK, message)
                while self._blockers(request):
                    if time.monotonic() >= deadline:
                        message = "Lock wait timeout exceeded; try restarting transaction"
                        raise SqlError(Er.LOCK_WAIT_TIMEOUT, message)
                    self._released.wait(_POLL_SECONDS)
                    interrupts.check()
                self._grant(owner, name, mode)
            finally:
                del self._waiting[owner]
                self._released.notify_all()

    def release(
        self, owner: object, names: Iterable[Hashable], changed: Iterable[Hashable] = ()
    ) -> None:
        """`changed` are the names of what the owner has just committed."""
        with self._released:
            self.clock += 1
            for name in changed:
                self._changed.pop(name, None)
                self._changed[name] = self.clock
            if len(self._changed) > 2 * _REMEMBERED:
                entries = list(self._changed.items())
                self._forgotten_until = entries[-_REMEMBERED][1]
                self._changed = dict(entries[-_REMEMBERED:])
            for name in names:
                holders = self._holders[name]
                del holders[owner]
                if not holders:
                    del self._holders[name]
            if self._waiting:
                self._released.notify_all()

    def changed_since(self, clock: int, names: Iterable[Hashable]) -> bool:
        with self._released:
            forgotten = clock < self._forgotten_until
            return any(forgotten or self._changed.get(name, 0) > clock for name in names)

    @property
    def waiters(self) -> int:
        with self._released:
            return sum(bool(self._blockers(request)) for request in self._waiting.values())

    def is_in_use(self, owner: object, names: Iterable[Hashable]) -> bool:
        with self._released:
            return any(each is not owner for name in names for each in self._holders.get(name, ()))

    def unavailable(self, owner: object, mode: Mode) -> list[Hashable]:
        """All that the owner would have to wait for."""
        with self._released:
            return [name for name in self._holders if self._blockers(_Request(owner, name, mode))]

    def _grant(self, owner: object, name: Hashable, mode: Mode) -> None:
        holders = self._holders.setdefault(name, {})
        holders[owner] = holders.get(owner, 0) | mode

    def _blockers(self, request: _Request) -> list[object]:
        """A holder that asks for more goes before the waiters, who are waiting for it anyway."""
        conflicts, holders = _CONFLICTS[request.mode], self._holders.get(request.name, {})
        found = [o for o, held in holders.items() if held & conflicts and o is not request.owner]
        for earlier in self._waiting.values() if request.owner not in holders else ():
            if earlier is request:
                break
            if earlier.name == request.name and earlier.mode & conflicts:
                found.append(earlier.owner)
        return found

    def _waits_for_itself(self, request: _Request) -> bool:
        seen = set()
        pending = self._blockers(request)
        while pending:
            owner = pending.pop()
            if owner is request.owner:
                return True
            if owner not in seen and owner in self._waiting:
                seen.add(owner)
                pending += self._blockers(self._waiting[owner])
        return False

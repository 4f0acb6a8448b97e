"""Table locks, granted in the order asked for. Writers hold theirs until their transaction ends."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.cursor import Interrupts

_POLL_SECONDS = 0.05  # how soon a waiter notices that it was interrupted


@dataclass(eq=False, slots=True)
class _Request:
    owner: object
    table_id: int
    exclusive: bool
    granted: threading.Event


class LockManager:
    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._queues: dict[int, list[_Request]] = {}  # holders first
        self._waiting: dict[object, _Request] = {}

    def acquire(
        self, owner: object, table_id: int, exclusive: bool, seconds: float, interrupts: Interrupts
    ) -> None:
        """Wait for a table that the owner does not hold yet."""
        request = _Request(owner, table_id, exclusive, threading.Event())
        with self._mutex:
            self._queues.setdefault(table_id, []).append(request)
            if not self._blockers(request):
                return
            self._waiting[owner] = request
            deadlock = self._waits_for_itself(request)
        try:
            if deadlock:
                message = "Deadlock found when trying to get lock; try restarting transaction"
                raise SqlError(Er.LOCK_DEADLOCK, message)
            _wait(request, seconds, interrupts)
        except SqlError:
            self.release(owner, [table_id])
            raise

    def release(self, owner: object, table_ids: Iterable[int]) -> None:
        with self._mutex:
            self._waiting.pop(owner, None)
            for table_id in table_ids:
                queue = self._queues[table_id]
                queue[:] = [request for request in queue if request.owner is not owner]
                if not queue:
                    del self._queues[table_id]
                for request in queue:
                    if self._blockers(request):
                        break
                    if self._waiting.get(request.owner) is request:
                        del self._waiting[request.owner]
                        request.granted.set()

    def _blockers(self, request: _Request) -> list[object]:
        queue = self._queues[request.table_id]
        ahead = queue[: queue.index(request)]
        return [other.owner for other in ahead if other.exclusive or request.exclusive]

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


def _wait(request: _Request, seconds: float, interrupts: Interrupts) -> None:
    deadline = time.monotonic() + seconds
    while not request.granted.wait(min(seconds, _POLL_SECONDS)):
        interrupts.check()
        if time.monotonic() >= deadline:
            message = "Lock wait timeout exceeded; try restarting transaction"
            raise SqlError(Er.LOCK_WAIT_TIMEOUT, message)

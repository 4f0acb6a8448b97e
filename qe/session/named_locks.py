"""The locks of GET_LOCK: names that a connection holds until it lets go or ends."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable

from analysis.base.errors import Er, SqlError

_POLL_SECONDS = 0.05


class NamedLocks:
    """Owners are connection ids. An owner may take a name several times."""

    def __init__(self) -> None:
        self._owners: dict[str, int] = {}
        self._depths: Counter[str] = Counter()
        self._awaited: dict[int, str] = {}
        self._changed = threading.Condition()

    def acquire(
        self, name: str, owner: int, seconds: float, check_interrupted: Callable[[], None]
    ) -> bool:
        deadline = time.monotonic() + seconds
        with self._changed:
            try:
                while self._owners.setdefault(name, owner) != owner:
                    if time.monotonic() >= deadline:
                        return False
                    self._refuse_deadlock(name, owner)
                    self._awaited[owner] = name
                    self._changed.wait(_POLL_SECONDS)
                    check_interrupted()
            finally:
                self._awaited.pop(owner, None)
            self._depths[name] += 1
            return True

    def _refuse_deadlock(self, name: str | None, owner: int) -> None:
        while name in self._owners:
            if self._owners[name] == owner:
                message = "Deadlock found when trying to get user-level lock"
                raise SqlError(Er.USER_LOCK_DEADLOCK, message)
            name = self._awaited.get(self._owners[name])

    def owner(self, name: str) -> int | None:
        return self._owners.get(name)

    def release(self, name: str, owner: int) -> bool | None:
        """False if it is another's, and None if it is nobody's."""
        with self._changed:
            if self._owners.get(name) != owner:
                return False if name in self._owners else None
            self._depths[name] -= 1
            if not self._depths[name]:
                self._free(name)
            return True

    def release_all(self, owner: int) -> int:
        with self._changed:
            held = [name for name, holder in self._owners.items() if holder == owner]
            return sum(self._free(name) for name in held)

    def _free(self, name: str) -> int:
        del self._owners[name]
        self._changed.notify_all()
        return self._depths.pop(name)

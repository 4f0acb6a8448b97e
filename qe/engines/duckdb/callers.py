"""Lets a Python function know its statement, though the engine calls it on any thread.

Lowered SQL is shared by connections, so it holds a stand-in for the statement's own thread, which
is filled in as it runs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import get_ident

from analysis.base.errors import Condition, Er, SqlError
from qe.settings import MB

STAND_IN = "getvariable('caller')"  # no text of a user's looks like it: its quotes are doubled
_PACKET_BYTES = 64 * MB
_LEAST_ROOM, _MOST_ROOM = 256 * MB, 1024 * MB
_MOST_WARNINGS = 64  # of one call


@dataclass(slots=True)
class Caller:
    warn: Callable[[Condition], None] = lambda _: None
    max_allowed_packet: int = 0
    engine_memory_limit_mb: int = 0
    strict: bool = False  # it writes, so what would be a warning is an error
    _held: dict[object, int] = field(default_factory=dict)

    @property
    def longest(self) -> int:
        """The bytes of a value beyond which, as in MySQL, a function gives NULL."""
        return max(self.max_allowed_packet, _PACKET_BYTES)

    def overflowed(self, function: str, times: int = 1) -> None:
        code, limit = Er.WARN_ALLOWED_PACKET_OVERFLOWED, f"max_allowed_packet ({self.longest})"
        message = f"Result of {function}() was larger than {limit} - truncated"
        for _ in range(min(times, _MOST_WARNINGS)):
            if self.strict:
                raise SqlError(code, message)
            self.warn(Condition("Warning", code, message))

    def reserve(self, site: object, size: int) -> None:
        """Each call in the SQL holds its results for one batch of rows, which the engine's own
        limit does not count."""
        room = min(max(self.engine_memory_limit_mb * MB or _MOST_ROOM, _LEAST_ROOM), _MOST_ROOM)
        room = max(room, 4 * self.longest)
        self._held[site] = size
        if sum(self._held.copy().values()) > room:
            message = f"the statement would make over {room // MB} MB of large values at once"
            raise SqlError(Er.OUT_OF_RESOURCES, f"Out of memory: {message}")


CALLERS: dict[int, Caller] = {}  # by thread, while its statement runs


def for_this_thread(sql: str) -> str:
    return sql.replace(STAND_IN, str(get_ident()))

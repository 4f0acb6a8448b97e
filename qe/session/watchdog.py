"""Background threads: periodic chores, and stopping statements that must not go on."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import structlog

from analysis.base.errors import Er, SqlError

if TYPE_CHECKING:
    from qe.session.context import ConnectContext

_TICK_SECONDS = 0.05
_TIMED_OUT = "Query execution was interrupted, maximum statement execution time exceeded"


class Periodic:
    def __init__(self, seconds: float, chore: Callable[[], object]) -> None:
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._repeat, args=(seconds, chore), daemon=True)
        self._thread.start()

    def _repeat(self, seconds: float, chore: Callable[[], object]) -> None:
        while not self._stopped.wait(seconds):
            try:
                chore()
            except Exception:
                structlog.get_logger().exception("background chore failed")

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()


class Watchdog:
    """Interrupts a statement at its deadline, and again until it ends: an engine forgets an
    interruption that comes between two of its calls."""

    def __init__(self) -> None:
        self.watched: set[ConnectContext] = set()
        self.stop = Periodic(_TICK_SECONDS, self._check).stop

    def _check(self) -> None:
        now = time.monotonic()
        for context in self.watched.copy():
            activity = context.activity
            if activity is not None and activity.deadline <= now:
                context.interrupt(SqlError(Er.QUERY_TIMEOUT, _TIMED_OUT), activity)

"""Slows down the guessing of passwords."""

from __future__ import annotations

import threading
import time

_FREE_FAILURES = 3
_FIRST_DELAY = 0.25
_LONGEST_DELAY = 4.0
_FORGET_AFTER = 600.0
_MAX_REMEMBERED = 10_000


class Throttle:
    """Counts failures in a row, by user name and address."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._failures: dict[tuple[str, str], tuple[int, float]] = {}  # least recent first

    def delay(self, user: str, ip: str, *, failed: bool) -> float:
        """Seconds to hold back this attempt's answer.

        The success that ends a run of failures waits too, or silence would mean "wrong".
        """
        now = time.monotonic()
        with self._lock:
            count, last = self._failures.pop((user, ip), (0, now))
            if now - last > _FORGET_AFTER:
                count = 0
            if failed:
                self._failures[user, ip] = (count + 1, now)
                if len(self._failures) > _MAX_REMEMBERED:
                    del self._failures[next(iter(self._failures))]
        if count < _FREE_FAILURES:
            return 0.0
        return min(_FIRST_DELAY * 2.0 ** min(count - _FREE_FAILURES, 16), _LONGEST_DELAY)

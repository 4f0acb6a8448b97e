"""A chore that a thread of its own repeats."""

import threading
from collections.abc import Callable

import structlog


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

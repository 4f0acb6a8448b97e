"""A connection's own thread, so that a handler that blocks delays nobody else."""

import asyncio
import contextvars
import functools
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Worker:
    def __init__(self, name: str) -> None:
        self._name = name
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None]
        self._jobs = queue.SimpleQueue()
        self._started = False

    def run(self, job: Callable[[], T]) -> asyncio.Future[T]:
        """The job sees the caller's context variables, and so logs under its connection."""
        if not self._started:
            threading.Thread(target=self._work, name=self._name, daemon=True).start()
            self._started = True
        outcome: asyncio.Future[T] = self._loop.create_future()
        self._jobs.put((functools.partial(contextvars.copy_context().run, job), outcome))
        return outcome

    def stop(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while self._do_next():
            pass

    def _do_next(self) -> bool:
        """A call of its own, so that an idle thread does not keep its last job's data alive."""
        entry = self._jobs.get()
        if entry is None:
            return False
        job, outcome = entry
        try:
            result = job()
        except Exception as error:
            self._loop.call_soon_threadsafe(outcome.set_exception, error)
        else:
            self._loop.call_soon_threadsafe(outcome.set_result, result)
        return True

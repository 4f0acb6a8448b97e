"""Runs a Python function on a large value in another process.

There it holds up no other connection, can be ended at any moment, and has a limit on its memory.
"""

from __future__ import annotations

import gc
import os
import resource
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection

from analysis.base.errors import Er, SqlError
from analysis.base.interruption import checkpoint
from qe.settings import MB

_MEMORY = 2048 * MB
_POLL_SECONDS = 0.05
_places = threading.Semaphore(min(os.cpu_count() or 1, 4))
_idle: list[_Helper] = []


class _Helper:
    """It ends when its socket is closed, and so with the server."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for the server
            )
        self._connection = Connection(ours.detach())
        self._ready = False

    def call(self, function: Callable[..., object], arguments: Sequence[object]) -> object:
        self._ready = self._ready or bool(self._receive())
        self._connection.send((function, arguments))
        return self._receive()

    def _receive(self) -> object:
        while not self._connection.poll(_POLL_SECONDS):
            checkpoint()
        return self._connection.recv()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()


def call_apart(function: Callable[..., object], arguments: Sequence[object]) -> object:
    while not _places.acquire(timeout=_POLL_SECONDS):
        checkpoint()
    try:
        outcome = _call(_take_helper(), function, arguments)
    finally:
        _places.release()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _take_helper() -> _Helper:
    try:
        helper = _idle.pop()
    except IndexError:
        return _Helper()
    return helper if helper.alive else _take_helper()


def _call(helper: _Helper, function: Callable[..., object], arguments: Sequence[object]) -> object:
    try:
        outcome = helper.call(function, arguments)
    except (EOFError, OSError):
        helper.end()
        return _out_of_memory()
    except BaseException:
        helper.end()
        raise
    _idle.append(helper)
    return outcome


def _out_of_memory() -> SqlError:
    message = f"Out of memory: a function needs over {_MEMORY // MB} MB for one value"
    return SqlError(Er.OUT_OF_RESOURCES, message)


def _answer(connection: Connection) -> None:
    function, arguments = connection.recv()
    try:
        outcome = function(*arguments)
    except MemoryError:
        outcome = _out_of_memory()
    except Exception as error:
        outcome = error.with_traceback(None)
    connection.send(outcome)
    gc.collect(0)


def _serve() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY if hard < 0 else min(_MEMORY, hard), hard))
    gc.disable()  # within a call it would walk a large document again and again
    connection = Connection(0)
    try:
        connection.send("ready")
        while True:
            _answer(connection)
    except (EOFError, ConnectionError):
        pass


if __name__ == "__main__":
    _serve()

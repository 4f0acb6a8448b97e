"""Stopping a statement while Python works on it. Whatever may loop for long calls `checkpoint`."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident

_stopped: set[int] = set()  # threads; nearly always none, which makes a checkpoint cheap
_employers: dict[int, int] = {}


class Stopped(Exception):
    """Not an `SqlError`, so that nothing takes it for a fault of the statement and tries on."""


def checkpoint() -> None:
    if _stopped and _employers.get(thread := get_ident(), thread) in _stopped:
        raise Stopped


def stop(thread: int) -> None:
    _stopped.add(thread)


def resume(thread: int) -> None:
    _stopped.discard(thread)


@contextmanager
def working_for(thread: int) -> Iterator[None]:
    """The present thread, one of an engine's, stops when that one does."""
    _employers[get_ident()] = thread
    try:
        yield
    finally:
        del _employers[get_ident()]

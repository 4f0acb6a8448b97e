"""Seeded random numbers, and sizes for people to read."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from decimal import Decimal

from qe.engines.duckdb.python_functions import python_function

_MODULUS = 2**30 - 1
_BYTES = [(1024**power, f"{prefix}iB") for power, prefix in enumerate("KMGTPE", 1)]
_TIMES = [
    *[(10**3, "ns"), (10**6, "us"), (10**9, "ms"), (10**12, "s")],
    *[(60 * 10**12, "min"), (3600 * 10**12, "h"), (86400 * 10**12, "d")],
]


class RandomSequence:
    """The numbers that MySQL gives for the same seed."""

    def __init__(self, seed: int) -> None:
        self._first = (seed * 0x10001 + 55555555) % 2**32 % _MODULUS
        self._second = seed * 0x10000001 % 2**32 % _MODULUS

    def advance(self) -> float:
        self._first = (self._first * 3 + self._second) % _MODULUS
        self._second = (self._first + self._second + 33) % _MODULUS
        return self._first / _MODULUS


@functools.lru_cache(maxsize=4096)
def _sequence(seed: int, owner: str) -> RandomSequence:
    return RandomSequence(seed)


@python_function("DOUBLE", takes_nulls=True)
def random_sequence(seed: int | None, owner: str) -> float:
    return _sequence(seed or 0, owner).advance()


@python_function("DOUBLE", takes_nulls=True)
def random_of_seed(seed: int | None) -> float:
    return RandomSequence(seed or 0).advance()


@python_function("BIGINT")
def bit_count_of_bytes(data: bytes) -> int:
    return int.from_bytes(data).bit_count()


@python_function("VARCHAR")
def without_exponent(value: float) -> str:
    return format(Decimal(repr(value)), "f")


def _in_largest_unit(value: float, units: Sequence[tuple[int, str]]) -> str | None:
    for size, name in reversed(units):
        if abs(value) >= size:
            return f"{value / size:{'.2e' if abs(value / size) >= 100_000 else '.2f'}} {name}"
    return None


@python_function("VARCHAR")
def format_bytes(count: float) -> str:
    return _in_largest_unit(count, _BYTES) or f"{int(count):4} bytes"


@python_function("VARCHAR")
def format_pico_time(time: float) -> str:
    return _in_largest_unit(time, _TIMES) or f"{int(time):3} ps"

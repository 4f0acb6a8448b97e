"""Microseconds taken apart into the fields of a date or of a time."""

import datetime as dt
from typing import TypeVar

import numpy as np

from protocol.rows.cells import MICROS_PER_DAY, YEAR_ZERO, Integers

N = TypeVar("N", int, Integers)

_DAYS_IN_400_YEARS = 146_097
_ORDINAL_OF_1970 = 719_163


def clock_parts(micros: N) -> tuple[N, N, N, N]:
    """Hours, minutes, seconds and microseconds of one duration, or of an array of them."""
    seconds = micros // 1_000_000
    return seconds // 3600, seconds // 60 % 60, seconds % 60, micros % 1_000_000


def datetime_parts(micros: int) -> tuple[int, ...]:
    if micros < YEAR_ZERO:
        return (0,) * 7
    days, time = divmod(micros, MICROS_PER_DAY)
    # The calendar repeats every 400 years, which reaches year 0 where Python's dates do not.
    cycles, day_in_cycle = divmod(days + _ORDINAL_OF_1970 - 1, _DAYS_IN_400_YEARS)
    date = dt.date.fromordinal(day_in_cycle + 1)
    return date.year + 400 * cycles, date.month, date.day, *clock_parts(time)


def datetime_columns(micros: Integers) -> list[Integers]:
    """`datetime_parts` for an array."""
    days = (micros // MICROS_PER_DAY).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    month_numbers = months.astype(np.int64)
    date = month_numbers // 12 + 1970, month_numbers % 12 + 1, (days - months).astype(np.int64) + 1
    real = micros >= YEAR_ZERO
    return [part * real for part in (*date, *clock_parts(micros % MICROS_PER_DAY))]

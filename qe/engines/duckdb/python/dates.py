"""Dates and times. A DATETIME comes and goes as microseconds since 1970."""

from __future__ import annotations

import datetime as dt
import time

from analysis.base.errors import SqlError
from analysis.functions.dates import intervals, partial, reading
from analysis.values import temporal
from analysis.values.zones import UTC, is_skipped, shifted, time_zone
from qe.engines.duckdb.python_functions import python_function

_EPOCH = dt.datetime(1970, 1, 1)
_UNIX_TIME = (dt.datetime(1970, 1, 1, 0, 0, 1), dt.datetime(3001, 1, 19))

python_function("BIGINT")(intervals.read_interval)
python_function("BIGINT")(reading.read_time)
python_function("VARCHAR")(partial.format_partial_date)
python_function("VARCHAR", name="text_in_zone")(temporal.in_zone)


def _microseconds(moment: dt.datetime | None) -> int | None:
    return None if moment is None else (moment - _EPOCH) // dt.timedelta.resolution


@python_function("BIGINT")
def read_moment(text: str, format: str) -> int | None:
    return _microseconds(reading.read_moment(text, format))


@python_function("BIGINT")
def utc_to_zone(value: int, zone: str) -> int | None:
    return _microseconds(shifted(_EPOCH + dt.timedelta(microseconds=value), UTC, zone))


@python_function("BIGINT")
def zone_to_utc(value: int, zone: str, exact: bool) -> int | None:
    moment = _EPOCH + dt.timedelta(microseconds=value)
    return None if exact and is_skipped(moment, zone) else _microseconds(shifted(moment, zone, UTC))


@python_function("BIGINT")
def convert_zone(value: int, source: str, target: str) -> int | None:
    try:
        time_zone(source), time_zone(target)
    except SqlError:
        return None
    moment = _EPOCH + dt.timedelta(microseconds=value)
    utc = shifted(moment, source, UTC)
    if utc is None or not _UNIX_TIME[0] <= utc < _UNIX_TIME[1]:
        return value
    return _microseconds(shifted(utc, UTC, target))


@python_function("BIGINT")
def clock(resolution: int) -> int:
    return time.time_ns() // 1000 // resolution * resolution

"""The current time, Unix time and time zones."""

from __future__ import annotations

import datetime as dt

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.bound.expressions import Expr, Literal
from analysis.functions.arguments import constant, constant_integer, either, integer, null
from analysis.functions.building import share
from analysis.functions.coercion import as_datetime, as_text
from analysis.functions.dates.operands import microseconds
from analysis.functions.registry import apply, call, function
from analysis.functions.zones import from_utc, to_utc
from analysis.values.zones import time_zone

_WHOLE_SECONDS = integer(0)


def _scale(digits: Expr) -> int:
    scale = constant_integer(digits)
    if scale is None or scale < 0:
        raise SqlError(Er.PARSE_ERROR, "The precision of a time must be a number from 0 to 6")
    if scale > 6:
        message = f"Too-big precision {scale} specified for 'now'. Maximum is 6."
        raise SqlError(Er.TOO_BIG_PRECISION, message)
    return scale


def _now(analyzer: Analyzer, zone: dt.tzinfo, digits: Expr) -> tuple[dt.datetime, int]:
    now, scale = analyzer.environment.facts().now.astimezone(zone), _scale(digits)
    fraction = now.microsecond - now.microsecond % 10 ** (6 - scale)
    return now.replace(microsecond=fraction, tzinfo=None), scale


def _local(analyzer: Analyzer) -> dt.tzinfo:
    return time_zone(analyzer.time_zone)


def _datetime(now: dt.datetime, scale: int) -> Expr:
    return Literal(types.datetime(scale).with_nullable(False), now)


def _date(now: dt.datetime, scale: int) -> Expr:
    return Literal(types.DATE.with_nullable(False), now.date())


def _time(now: dt.datetime, scale: int) -> Expr:
    elapsed = now - dt.datetime.combine(now, dt.time())
    return Literal(types.time(scale).with_nullable(False), elapsed // dt.timedelta.resolution)


@function("NOW", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP")
def now(analyzer: Analyzer, digits: Expr = _WHOLE_SECONDS) -> Expr:
    return _datetime(*_now(analyzer, _local(analyzer), digits))


@function("CURDATE", "CURRENT_DATE")
def curdate(analyzer: Analyzer) -> Expr:
    return _date(*_now(analyzer, _local(analyzer), _WHOLE_SECONDS))


@function("CURTIME", "CURRENT_TIME")
def curtime(analyzer: Analyzer, digits: Expr = _WHOLE_SECONDS) -> Expr:
    return _time(*_now(analyzer, _local(analyzer), digits))


@function("UTC_TIMESTAMP")
def utc_timestamp(analyzer: Analyzer, digits: Expr = _WHOLE_SECONDS) -> Expr:
    return _datetime(*_now(analyzer, dt.UTC, digits))


@function("UTC_DATE")
def utc_date(analyzer: Analyzer) -> Expr:
    return _date(*_now(analyzer, dt.UTC, _WHOLE_SECONDS))


@function("UTC_TIME")
def utc_time(analyzer: Analyzer, digits: Expr = _WHOLE_SECONDS) -> Expr:
    return _time(*_now(analyzer, dt.UTC, digits))


@function("SYSDATE")
def sysdate(analyzer: Analyzer, digits: Expr = _WHOLE_SECONDS) -> Expr:
    scale = _scale(digits)
    elapsed = apply("clock", types.BIGINT, integer(10 ** (6 - scale)))
    return _from_epoch(analyzer, elapsed, scale)


def _from_epoch(analyzer: Analyzer, elapsed: Expr, scale: int) -> Expr:
    utc = apply("from_unix_time", types.datetime(scale), elapsed, nullable=True)
    return from_utc(utc, analyzer.time_zone)


@function("FROM_UNIXTIME")
def from_unixtime(analyzer: Analyzer, seconds: Expr, format: Expr | None = None) -> Expr:
    local = _from_epoch(analyzer, *microseconds(seconds))
    return local if format is None else call(analyzer, "DATE_FORMAT", local, format)


@function("UNIX_TIMESTAMP")
def unix_timestamp(analyzer: Analyzer, value: Expr | None = None) -> Expr:
    if value is None:
        return integer(int(analyzer.environment.facts().now.timestamp()))
    utc = to_utc(as_datetime(value), analyzer.time_zone)
    scale = utc.type.scale
    type = types.decimal(11 + scale, scale) if scale else types.BIGINT
    return apply("unix_time", type, utc, value, nullable=value.type.nullable)


@function("CONVERT_TZ")
def convert_tz(analyzer: Analyzer, value: Expr, source: Expr, target: Expr) -> Expr:
    value, source, target = as_datetime(value), as_text(source), as_text(target)
    if not (isinstance(source, Literal) and isinstance(target, Literal)):
        return apply("convert_zone", value.type, value, source, target, nullable=True)
    names = str(constant(source)), str(constant(target))
    try:
        time_zone(names[0]), time_zone(names[1])
    except SqlError:
        return null(value.type)

    def converted(value: Expr) -> Expr:
        utc = to_utc(value, names[0])
        return either(apply("in_unix_time", types.BOOL, utc), from_utc(utc, names[1]), value)

    return share([value], converted)

"""The parts of a date or a time, and a date or a time made of parts."""

from __future__ import annotations

import datetime as dt
import functools

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Expr
from analysis.bound.primitives import Primitive
from analysis.functions.arguments import either, integer, integer_type
from analysis.functions.building import share
from analysis.functions.coercion import as_date, as_integer, as_time
from analysis.functions.dates.arithmetic import quotient
from analysis.functions.dates.intervals import fields_of
from analysis.functions.dates.operands import has_date, microseconds, moment
from analysis.functions.direct import direct
from analysis.functions.literals import literal_of
from analysis.functions.registry import Scope, apply, call, family, folds, function, syntax_function
from analysis.syntax import nodes
from analysis.values.temporal import SECOND

# By function: the primitive, and the digits of its result.
_DATE_PARTS: dict[str, tuple[Primitive, int]] = {
    "YEAR": ("year", 4),
    "QUARTER": ("quarter", 1),
    "MONTH": ("month", 2),
    "DAY": ("day", 2),
    "DAYOFMONTH": ("day", 2),
    "DAYOFYEAR": ("day_of_year", 3),
    "DAYOFWEEK": ("day_of_week", 1),
    "WEEKDAY": ("weekday", 1),
    "TO_DAYS": ("to_days", 7),
    "TO_SECONDS": ("to_seconds", 19),
}
_TIME_PARTS: dict[Primitive, int] = {"hour": 3, "minute": 2, "second": 2, "microsecond": 6}


def _date_part(primitive: Primitive, digits: int, analyzer: Analyzer, value: Expr) -> Expr:
    return apply(primitive, integer_type(digits), moment(value), nullable=True)


for _name, (_primitive, _digits) in _DATE_PARTS.items():
    function(_name)(functools.partial(_date_part, _primitive, _digits))


@family(*_TIME_PARTS)
def time_part(primitive: Primitive, analyzer: Analyzer, value: Expr) -> Expr:
    return apply(primitive, integer_type(_TIME_PARTS[primitive]), as_time(value), nullable=True)


@folds("year")
def _year(type: SqlType, value: dt.date) -> int:
    return value.year


def _week(primitive: Primitive, digits: int, value: Expr, mode: Expr) -> Expr:
    mode = integer(0) if mode.type.kind is Kind.NULL else as_integer(mode)
    return apply(primitive, integer_type(digits), as_date(value), mode, nullable=True)


@function("WEEK")
def week(analyzer: Analyzer, value: Expr, mode: Expr | None = None) -> Expr:
    default = integer(int(analyzer.environment.variable("default_week_format") or 0))
    return _week("week", 2, value, mode or default)


@function("WEEKOFYEAR")
def weekofyear(analyzer: Analyzer, value: Expr) -> Expr:
    return _week("week", 2, value, integer(3))


@function("YEARWEEK")
def yearweek(analyzer: Analyzer, value: Expr, mode: Expr | None = None) -> Expr:
    return _week("year_week", 6, value, mode or integer(0))


@syntax_function("EXTRACT")
def extract(node: nodes.Call, scope: Scope) -> Expr:
    match node.arguments:
        case (nodes.Word(unit), operand):
            value = scope.bind(operand)
            return _extracted(scope.analyzer, unit.upper(), value)
    raise SqlError(Er.PARSE_ERROR, "EXTRACT takes a unit FROM a value")


def _extracted(analyzer: Analyzer, unit: str, value: Expr) -> Expr:
    if unit in ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY"):
        return call(analyzer, unit, value)
    if unit == "YEAR_MONTH":
        return apply("year_month", integer_type(6), moment(value), nullable=True)
    fields = fields_of(unit)

    def digits(value: Expr) -> Expr:
        day: Expr = integer(0)
        if fields[0] == "DAY":
            day = either(has_date(value), call(analyzer, "DAY", value), day)
        names = literal_of(" ".join(fields))
        return apply("clock_digits", types.BIGINT, as_time(value), day, names, nullable=True)

    return share([value], digits) if fields[0] == "DAY" else digits(value)


@function("DATE")
def date(analyzer: Analyzer, value: Expr) -> Expr:
    return as_date(value)


@function("TIME")
def time(analyzer: Analyzer, value: Expr) -> Expr:
    return as_time(value)


@function("MAKETIME")
def maketime(analyzer: Analyzer, hour: Expr, minute: Expr, second: Expr) -> Expr:
    amount, scale = microseconds(second)
    operands = as_integer(hour), as_integer(minute), amount
    return apply("make_time", types.time(scale), *operands, nullable=True)


@function("SEC_TO_TIME")
def sec_to_time(analyzer: Analyzer, seconds: Expr) -> Expr:
    amount, scale = microseconds(seconds)
    return apply("time_plus", types.time(scale), integer(0), amount, nullable=True)


@function("TIME_TO_SEC")
def time_to_sec(analyzer: Analyzer, value: Expr) -> Expr:
    return quotient(as_time(value), SECOND)


direct("last_day", types.DATE, moment, nullable=True)
direct("from_days", types.DATE, as_integer, nullable=True)
direct("make_date", types.DATE, as_integer, as_integer, nullable=True, called="MAKEDATE")

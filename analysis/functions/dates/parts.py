"""The parts of a date or a time, and a date or a time made of parts."""

from __future__ import annotations

import datetime as dt
import functools

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Call, Expr
from analysis.bound.primitives import Primitive
from analysis.functions.arguments import either, integer, integer_type
from analysis.functions.building import cast, share
from analysis.functions.coercion import as_date, as_integer, as_time
from analysis.functions.dates.arithmetic import quotient
from analysis.functions.dates.intervals import fields_of
from analysis.functions.dates.operands import clock, counted, has_date, microseconds, moment
from analysis.functions.dates.partial import or_partial
from analysis.functions.direct import direct
from analysis.functions.literals import literal_of
from analysis.functions.operators.casts import cast_to_temporal
from analysis.functions.registry import (
    Scope,
    alias,
    apply,
    call,
    family,
    folds,
    function,
    syntax_function,
)
from analysis.functions.strictness import noting_source
from analysis.syntax import nodes
from analysis.values.temporal import SECOND

# By primitive: the digits of its result, and the format that writes it.
_WRITTEN_PARTS: dict[Primitive, tuple[int, str]] = {
    "year": (4, "%Y"),
    "year_month": (6, "%Y%m"),
    "quarter": (1, "%m"),
    "month": (2, "%m"),
    "day": (2, "%d"),
}
# By function: the primitive, and the digits of its result.
_DATE_PARTS: dict[str, tuple[Primitive, int]] = {
    "DAYOFWEEK": ("day_of_week", 1),
    "WEEKDAY": ("weekday", 1),
    "TO_DAYS": ("to_days", 7),
    "TO_SECONDS": ("to_seconds", 19),
}
_TIME_PARTS: dict[Primitive, int] = {"hour": 3, "minute": 2, "second": 2, "microsecond": 6}


def _date_part(primitive: Primitive, digits: int, analyzer: Analyzer, value: Expr) -> Expr:
    return apply(primitive, integer_type(digits), counted(value), nullable=True)


@family("year", "quarter", "month", "day")
def written_part(primitive: Primitive, analyzer: Analyzer, value: Expr) -> Expr:
    digits, format = _WRITTEN_PARTS[primitive]

    def usual(value: Expr) -> Expr:
        return apply(primitive, integer_type(digits), moment(value), nullable=True)

    def from_text(text: Expr) -> Expr:
        number = cast(text, types.BIGINT) if isinstance(text, Call) else as_integer(text)
        is_quarter = primitive == "quarter"
        return quotient(call(analyzer, "+", number, integer(2)), 3) if is_quarter else number

    return or_partial(analyzer, value, usual, literal_of(format), from_text)


@function("DAYOFYEAR")
def day_of_year(analyzer: Analyzer, value: Expr) -> Expr:
    def usual(value: Expr) -> Expr:
        return apply("day_of_year", integer_type(3), moment(value), nullable=True)

    def in_any_year(text: Expr) -> Expr:
        """In the year 0, which has no leap day, it is the count of all days."""
        return apply("least", integer_type(3), usual(text), call(analyzer, "TO_DAYS", text))

    return share([value], in_any_year) if value.type.is_string else usual(value)


@function("LAST_DAY")
def last_day(analyzer: Analyzer, value: Expr) -> Expr:
    def usual(value: Expr) -> Expr:
        return apply("last_day", types.DATE, moment(value), nullable=True)

    return or_partial(analyzer, value, usual, literal_of("%Y-%m-01"), usual)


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
        return written_part("year_month", analyzer, value)
    fields = fields_of(unit)

    def digits(value: Expr) -> Expr:
        day: Expr = integer(0)
        if fields[0] == "DAY":
            day = either(has_date(value), call(analyzer, "DAY", value), day)
        names = literal_of(" ".join(fields))
        time = clock(value, with_tail=False)
        return apply("clock_digits", types.BIGINT, time, day, names, nullable=True)

    return share([value], digits) if fields[0] == "DAY" else digits(value)


@function("DATE")
def date(analyzer: Analyzer, value: Expr) -> Expr:
    return cast_to_temporal(analyzer, value, types.DATE)


@function("TIME")
def time(analyzer: Analyzer, value: Expr) -> Expr:
    return noting_source(analyzer, value, as_time)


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


alias(DAYOFMONTH="DAY")
direct("from_days", types.DATE, as_integer, nullable=True)
direct("make_date", types.DATE, as_integer, as_integer, nullable=True, called="MAKEDATE")

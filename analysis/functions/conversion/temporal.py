"""Anything as a date or a time. What cannot be read as one is NULL."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal

from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Expr, Literal
from analysis.bound.primitives import Primitive
from analysis.functions.building import cast
from analysis.functions.conversion.numbers import as_number, as_unsigned, is_textual
from analysis.functions.conversion.strings import as_string, scalar_text
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, folds, folds_by
from analysis.values import temporal
from analysis.values.zones import UTC

_MICROSECONDS = 6


def spelling(expr: Expr) -> tuple[bool, Expr]:
    """Whether the expression is read as text, and not as a number; and its text."""
    if expr.type.is_string or expr.type.kind in (Kind.JSON, Kind.NULL):
        return True, scalar_text(expr)
    return False, as_string(as_number(expr))


def _scale(expr: Expr, parsed: temporal.Fields | temporal.Span | None) -> int:
    if parsed is not None:
        return parsed.scale
    if expr.type.is_string or expr.type.is_float or expr.type.kind is Kind.JSON:
        return _MICROSECONDS
    return min(expr.type.scale, _MICROSECONDS)


def _constant_text(expr: Expr) -> str:
    return expr.value if isinstance(expr, Literal) and isinstance(expr.value, str) else ""


def as_datetime(expr: Expr, *, zero_dates: bool = False) -> Expr:
    """With as many decimals as the expression can have."""
    source = expr.type
    if source.has_date:
        return cast(expr, types.datetime()) if source.kind is Kind.DATE else expr
    if source.kind is Kind.TIME:
        today = apply("today", types.DATE)
        return apply("time_to_datetime", types.datetime(source.scale), expr, today)
    is_text, text = spelling(expr)
    type = types.datetime(_scale(expr, temporal.read_fields(_constant_text(text))))
    name: Primitive = "text_to_datetime" if is_text else "number_to_datetime"
    return apply(name, type, text, literal_of(zero_dates), nullable=True)


def as_date(expr: Expr, *, zero_dates: bool = False) -> Expr:
    if expr.type.kind is Kind.DATE:
        return expr
    return cast(as_datetime(expr, zero_dates=zero_dates), types.DATE)


def as_time(expr: Expr) -> Expr:
    source = expr.type
    if source.kind is Kind.TIME:
        return expr
    if source.has_date:
        return apply("datetime_to_time", types.time(source.scale), as_datetime(expr))
    is_text, text = spelling(expr)
    type = types.time(_scale(expr, temporal.parse_time(_constant_text(text))))
    return apply("text_to_time" if is_text else "number_to_time", type, text, nullable=True)


def to_temporal(expr: Expr, type: SqlType, *, zero_dates: bool = False) -> Expr:
    """Rounded to the type's number of decimals."""
    if type.kind is Kind.DATE:
        return as_date(expr, zero_dates=zero_dates)
    is_time = type.kind is Kind.TIME
    value = as_time(expr) if is_time else as_datetime(expr, zero_dates=zero_dates)
    if value.type.scale <= type.scale:
        return cast(value, type)
    name: Primitive = "time_rounded" if is_time else "datetime_rounded"
    return apply(name, type, value, literal_of(type.scale))


def as_year(expr: Expr) -> Expr:
    if expr.type.kind is Kind.YEAR:
        return expr
    if expr.type.is_temporal:
        return apply("date_to_year", types.YEAR, as_date(expr))
    if is_textual(expr):
        return apply("text_to_year", types.YEAR, scalar_text(expr), nullable=True)
    return apply("number_to_year", types.YEAR, as_unsigned(expr), nullable=True)


def _zoneless(text: str) -> str:
    """Text with an offset is not folded, since `analysis.passes.zone` has yet to see it."""
    if temporal.in_zone(text, UTC) != text:
        raise SqlError(Er.WRONG_VALUE, f"The value of '{text}' depends on the time zone")
    return text


@folds("text_to_datetime")
def _text_to_datetime(_: SqlType, text: str, zero_dates: bool) -> dt.datetime | str | None:
    if temporal.in_year_zero(text):
        raise SqlError(Er.WRONG_VALUE, "Only an engine holds the year 0")
    return temporal.value_of(temporal.parse_datetime(_zoneless(text)), zero_dates)


@folds("number_to_datetime")
def _number_to_datetime(_: SqlType, text: str, zero_dates: bool) -> dt.datetime | str | None:
    return temporal.value_of(temporal.number_as_datetime(Decimal(text)), zero_dates)


@folds("text_to_time")
def _text_to_time(_: SqlType, text: str) -> int | None:
    return span.micros if (span := temporal.parse_time(_zoneless(text))) else None


@folds("number_to_time")
def _number_to_time(_: SqlType, text: str) -> int | None:
    return span.micros if (span := temporal.number_as_time(Decimal(text))) else None


folds_by("datetime_to_time", temporal.time_of_day)
folds_by("time_rounded", temporal.round_time)
folds_by("datetime_rounded", temporal.round_datetime)

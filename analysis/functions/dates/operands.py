"""Dates and times as operands, where a string may stand for any of the three kinds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.types import Kind, SqlType
from analysis.bound.expressions import Expr, Literal, MomentText
from analysis.functions.arguments import either, has_form, integer, text_type
from analysis.functions.building import share
from analysis.functions.coercion import as_datetime, as_number, as_text, as_time, coerce, settled
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, folds
from analysis.values.temporal import SECOND

MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


_DATE_ALONE = r"\s*(\d{1,4}[^\w\s]\d{1,2}[^\w\s]\d{1,2}|\d{1,8})\s*"
_ISO = r"\s*\d+-\d+-\d+T[\d:.]+(?:[-+]\d\d:\d\d)?"
_WITH_DATE = r"\s*(\d{1,4}[^\w\s:]\d{1,2}[^\w\s:]\d{1,2}|\d{8}).*"


def is_date_alone(value: Expr) -> Expr:
    """Whether a value that is read as a DATETIME has no time of day."""
    if value.type.is_temporal:
        return literal_of(value.type.kind is Kind.DATE)
    return has_form(as_text(value), _DATE_ALONE)


def has_date(value: Expr) -> Expr:
    """Whether a value that may be a TIME or a DATETIME is the latter."""
    if value.type.is_temporal:
        return literal_of(value.type.has_date)
    return has_form(as_text(value), _WITH_DATE)


def temporal_kind(value: Expr) -> Expr:
    """A number that tells a TIME, a DATE and a DATETIME apart."""
    return either(has_date(value), either(is_date_alone(value), integer(1), integer(2)), integer(0))


def moment(value: Expr) -> Expr:
    """A DATE as it is, and anything else as a DATETIME."""
    return value if value.type.kind is Kind.DATE else as_datetime(value)


def counted(value: Expr, read: Callable[[Expr], Expr] = moment) -> Expr:
    """A date from which to count days. For MySQL the year 0 has no leap day; for engines it has."""
    day = read(value)
    if not value.type.is_string or isinstance(day, Literal):
        return day
    return apply("past_year_zero_leap", day.type, day)


def clock(value: Expr, *, with_tail: bool = True) -> Expr:
    """The time of day. Unlike a cast to TIME, it finds one after the T of ISO 8601."""
    if not value.type.is_string:
        return as_time(value)

    def read(text: Expr) -> Expr:
        is_iso = has_form(as_text(text), _ISO + (".*" if with_tail else r"\s*"))
        return either(is_iso, as_time(as_datetime(text)), as_time(text))

    return share([value], read)


def microseconds(seconds: Expr) -> tuple[Expr, int]:
    """A number of seconds in microseconds, and how many digits its fraction may have."""
    number = settled(as_number(seconds))
    scale = 6 if number.type.is_float else min(number.type.scale, 6)
    return apply("seconds_as_microseconds", types.BIGINT, number), scale


@folds("seconds_as_microseconds")
def _seconds_as_microseconds(type: SqlType, seconds: float) -> int:
    return round(max(min(seconds, 10**12), -(10**12)) * SECOND)


def brief_text(analyzer: Analyzer, value: Expr) -> Expr:
    """A computed date or time as a string, which shows six digits of a fraction or none."""
    text = as_text(coerce(value, replace(value.type, scale=6)) if value.type.scale else value)
    brief = apply("without_zero_fraction", text_type(analyzer, 29), text, nullable=True)
    return MomentText(brief.type, brief.value) if isinstance(brief, Literal) else brief


@folds("without_zero_fraction")
def _without_zero_fraction(type: SqlType, text: str) -> str:
    return text.removesuffix(".000000")

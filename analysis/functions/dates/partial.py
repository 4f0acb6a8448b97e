"""Dates that are not on the calendar, such as 2024-05-00, of which MySQL still tells the parts."""

from __future__ import annotations

import calendar
import datetime as dt
from collections.abc import Callable
from decimal import Decimal

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import unsupported
from analysis.bound.expressions import Expr, Literal
from analysis.functions.building import first_present, share
from analysis.functions.conversion.temporal import spelling
from analysis.functions.dates.reading import pieces_of
from analysis.functions.literals import literal_of
from analysis.functions.registry import apply, folds_by
from analysis.values import temporal

_CLOCK = {"H": "%H", "h": "%I", "I": "%I", "i": "%M", "s": "%S", "S": "%S", "f": "%f", "T": "%X"}


def or_partial(
    analyzer: Analyzer,
    value: Expr,
    usual: Callable[[Expr], Expr],
    format: Expr,
    from_text: Callable[[Expr], Expr],
) -> Expr:
    """`usual(value)` or, for a date with a zero part, `from_text` of it in that format."""
    if value.type.is_temporal:
        return usual(value)
    if isinstance(value, Literal) and isinstance(known := usual(value), Literal) and known.value:
        return known

    def either(value: Expr) -> Expr:
        is_text, text = spelling(value)
        zero_dates = not is_text or "NO_ZERO_DATE" not in analyzer.environment.sql_mode
        flags = literal_of(is_text), literal_of(zero_dates)
        written = apply("format_partial_date", types.TEXT, text, format, *flags, nullable=True)
        first = usual(value)
        if isinstance(written, Literal) and written.value is None:
            return first
        return first_present(first.type, first, from_text(written))

    return share([value], either)


def format_partial_date(text: str, format: str, is_text: bool, zero_dates: bool) -> str | None:
    """None for any value but a date with a zero month or day."""
    read = temporal.read_fields(text if is_text else temporal.spelled_out(Decimal(text)))
    if read is None or (read.month and read.day):
        return None
    if not (zero_dates or read.year or read.month or read.day or read.micros):
        return None
    day_ending = (
        "th" if read.day // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(read.day % 10, "th")
    )
    clock = dt.datetime.min + dt.timedelta(microseconds=read.micros)
    meanings = {
        **{letter: clock.strftime(each) for letter, each in _CLOCK.items()},
        **dict.fromkeys("WawMb"),  # a date that is not whole has no weekday
        "Y": f"{read.year:04}",
        "y": f"{read.year % 100:02}",
        "m": f"{read.month:02}",
        "c": str(read.month),
        "d": f"{read.day:02}",
        "e": str(read.day),
        "D": f"{read.day}{day_ending}",
    }
    if read.month:
        meanings |= {"M": calendar.month_name[read.month], "b": calendar.month_abbr[read.month]}
    pieces = []
    for piece in pieces_of(format):
        letter = piece[1:] if piece.startswith("%") else ""
        if letter and letter in "jUuVvXxklpr":
            raise unsupported(f"{piece} of a date with a zero month or day")
        if (written := meanings.get(letter, letter or piece)) is None:
            return None
        pieces.append(written)
    return "".join(pieces) or None


folds_by("format_partial_date", format_partial_date)

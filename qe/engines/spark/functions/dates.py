"""Dates and times. No value here is the zero date."""

from __future__ import annotations

from analysis.base.types import Kind
from analysis.bound.expressions import Call
from analysis.functions.dates.operands import DAY, HOUR, MINUTE
from analysis.values.temporal import MAX_TIME, SECOND
from qe.engines.spark.templates import known, let, micros, only_if, refuse
from qe.engines.standard import (
    CLOCK,
    FIRST_DAY,
    FIRST_MOMENT,
    FULL_YEAR,
    LAST_DAY,
    LAST_MOMENT,
    LAST_UNIX_TIME,
)
from qe.engines.templates import (
    Lowerings,
    clamp,
)

_MICROS = micros("{0}")


def _month_number(moment: str) -> str:
    return f"(year({moment}) * 12 + month({moment}))"


def clock_field(name: str) -> str:
    if name == "HOUR":
        return f"(abs({{0}}) DIV {HOUR})"
    size, count = CLOCK[name]
    return f"(abs({{0}}) DIV {size} % {count})"


def _clock_field(call: Call) -> str:
    return clock_field(call.name.upper())


def _clock_digits(call: Call) -> str:
    digits = "0"
    for name in known(call, 2).split():
        width = SECOND if name == "MICROSECOND" else 100
        digits = "{1}" if name == "DAY" else f"({digits} * {width}L + {clock_field(name)})"
    return f"(CASE WHEN {{0}} < 0 THEN -1 ELSE 1 END * {digits})"


def week(mode: int, *, with_year: bool = False) -> str:
    """A week belongs to the year that holds its deciding day: its first or its fourth."""
    place = "weekday({0})" if mode & 1 else "(dayofweek({0}) - 1)"
    deciding = 3 if mode in (1, 3, 4, 6) else 0
    if not (mode & 2 or with_year):
        return f"((dayofyear({{0}}) - {place} + {deciding + 6}) DIV 7)"
    decider = f"date_add({{0}}, {deciding} - {place})"
    return f"((dayofyear({decider}) + 6) DIV 7{f' + year({decider}) * 100' if with_year else ''})"


def _week(call: Call) -> str:
    return week(int(known(call, 1)) & 7, with_year=call.name == "year_week")


def _moved(call: Call, day: str) -> str:
    """To another day, at the same time of it."""
    if call.type.kind is Kind.DATE:
        return day
    return f"timestamp_micros({micros(day)} + pmod({_MICROS}, {DAY}))"


def _add_months(call: Call) -> str:
    month = _month_number("{0}")
    moved = _moved(call, "add_months({0}, CAST({1} AS INT))")
    return f"CASE WHEN {{1}} BETWEEN 13 - {month} AND 120000 - {month} THEN {moved} END"


def _add_days(call: Call) -> str:
    possible = f"{{1}} BETWEEN datediff({FIRST_DAY}, {{0}}) AND datediff({LAST_DAY}, {{0}})"
    return f"CASE WHEN {possible} THEN {_moved(call, 'date_add({0}, CAST({1} AS INT))')} END"


def _into_month(moment: str) -> str:
    return f"(day({moment}) * {DAY} + pmod({micros(moment)}, {DAY}))"


def _unix_time(call: Call) -> str:
    elapsed = (
        f"CASE WHEN {_MICROS} BETWEEN {SECOND} AND {LAST_UNIX_TIME} THEN {_MICROS} "
        "WHEN {1} IS NOT NULL THEN 0 END"
    )
    return f"({elapsed} * 0.000001)" if call.type.scale else f"({elapsed} DIV {SECOND})"


PRIMITIVES: Lowerings = {
    "past_year_zero_leap": "{0}",  # the conversion before it refuses that year
    "format_partial_date": "CASE WHEN {0} RLIKE '^0|-00' "
    f"THEN {refuse('a date with a zero month or day')} ELSE CAST(NULL AS STRING) END",
    **dict.fromkeys(("year", "quarter", "month", "day", "weekday"), "{name}({0})"),
    **dict.fromkeys(("hour", "minute", "second", "microsecond"), _clock_field),
    "year_month": "(year({0}) * 100 + month({0}))",
    "day_of_week": "dayofweek({0})",
    "week": _week,
    "year_week": _week,
    "clock_digits": _clock_digits,
    "date_trunc": "date_trunc({1}, {0})",
    "to_days": f"(datediff({{0}}, {FIRST_DAY}) + 366)",
    "to_seconds": f"(({_MICROS} + {366 * DAY - FIRST_MOMENT}) DIV {SECOND})",
    "from_days": only_if(
        "{0} BETWEEN 366 AND 3652424",
        f"date_add({FIRST_DAY}, CAST({{0}} - 366 AS INT))",
        "from_days outside the years 1 to 9999",
    ),
    "make_date": "CASE WHEN {0} BETWEEN 0 AND 9999 AND {1} BETWEEN 1 AND 3652424 THEN "
    + let(
        "made",
        f"date_add(make_date({FULL_YEAR}, 1, 1), CAST({{1}} - 1 AS INT))",
        f"CASE WHEN made <= {LAST_DAY} THEN made END",
    )
    + " END",
    "make_time": f"CASE WHEN {{1}} BETWEEN 0 AND 59 AND {{2}} BETWEEN 0 AND {MINUTE - 1} "
    f"AND {{0}} IS NOT NULL THEN CASE WHEN {{0}} < 0 THEN -1 ELSE 1 END * least({MAX_TIME}, "
    f"abs({clamp('{0}', -839, 839)}) * {HOUR}L + {{1}} * {MINUTE}L + {{2}}) END",
    "scaled": f"CASE WHEN abs(CAST({{0}} AS DOUBLE) * {{1}}) <= {10**18} "
    "THEN CAST({0} AS BIGINT) * {1} END",
    "seconds_as_microseconds": (
        f"(CAST({clamp('{0}', -(10**12), 10**12)} AS DECIMAL(19,6)) * {SECOND})"
    ),
    "whole_quotient": "({0} DIV {1})",
    "add_months": _add_months,
    "add_days": _add_days,
    "add_microseconds": f"CASE WHEN {{1}} BETWEEN {FIRST_MOMENT} - {_MICROS} "
    f"AND {LAST_MOMENT} - {_MICROS} THEN timestamp_micros({_MICROS} + {{1}}) END",
    "time_plus": clamp("({0} + {1})", -MAX_TIME, MAX_TIME),
    "days_between": "datediff({1}, {0})",
    "microseconds_between": f"({micros('{1}')} - {_MICROS})",
    "months_between": f"({_month_number('{1}')} - {_month_number('{0}')} + "
    f"CASE WHEN {{1}} >= {{0}} THEN -CAST({_into_month('{1}')} < {_into_month('{0}')} AS INT) "
    f"ELSE CAST({_into_month('{1}')} > {_into_month('{0}')} AS INT) END)",
    "unix_time": _unix_time,
    "in_unix_time": f"({_MICROS} BETWEEN {SECOND} AND {LAST_UNIX_TIME})",
    "from_unix_time": f"CASE WHEN {{0}} BETWEEN 0 AND {LAST_UNIX_TIME} "
    "THEN timestamp_micros({0}) END",
}

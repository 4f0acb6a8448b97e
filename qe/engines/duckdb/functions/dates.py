"""Dates and times. The zero date is minus infinity, of which DuckDB's parts are NULL."""

from __future__ import annotations

from analysis.base.errors import Er
from analysis.base.types import Kind
from analysis.bound.expressions import Call
from analysis.functions.arguments import constant, constant_integer
from analysis.functions.dates.operands import DAY, HOUR, MINUTE
from analysis.values.temporal import MAX_TIME, SECOND
from qe.engines.duckdb.templates import IN_PYTHON, in_python, let, rarely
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
    Lowering,
    Lowerings,
    clamp,
)

_DAY_NUMBER = f"(CAST({{0}} AS DATE) - {FIRST_DAY} + 366)"
_MONTH_NUMBER = "(year({0}) * 12 + month({0}))"
_IN_UNIX_TIME = f"{{0}} BETWEEN make_timestamp({SECOND}) AND make_timestamp({LAST_UNIX_TIME})"


def _zero_if_zero_date(part: str) -> Lowering:
    def lowering(call: Call) -> str:
        zero = "CASE WHEN {0} IS NOT NULL THEN 0 END" if call.arguments[0].type.nullable else "0"
        return f"coalesce({part}, {zero})"

    return lowering


def clock_field(name: str, time: str = "{0}") -> str:
    if name == "HOUR":
        return f"(abs({time}) // {HOUR})"
    size, count = CLOCK[name]
    return f"(abs({time}) // {size} % {count})"


def _clock_field(call: Call) -> str:
    return clock_field(call.name.upper())


def _clock_digits(call: Call) -> str:
    """The fields side by side as one number, with the time's sign."""
    digits = "0"
    for name in str(constant(call.arguments[2])).split():
        width = SECOND if name == "MICROSECOND" else 100
        digits = "{1}" if name == "DAY" else f"({digits} * {width} + {clock_field(name)})"
    return f"(CASE WHEN {{0}} < 0 THEN -1 ELSE 1 END * {digits})"


def week(day: str, mode: int, *, with_year: bool = False) -> str:
    """A week belongs to the year that holds its deciding day: its first or its fourth."""
    place = f"(isodow({day}) - 1)" if mode & 1 else f"dayofweek({day})"
    deciding = 3 if mode in (1, 3, 4, 6) else 0
    if not (mode & 2 or with_year):
        return f"((dayofyear({day}) - {place} + {deciding + 6}) // 7)"
    number = "(dayofyear(decider) + 6) // 7" + (" + year(decider) * 100" if with_year else "")
    return let("decider", f"CAST({day} AS DATE) + CAST({deciding} - {place} AS INTEGER)", number)


def _week(call: Call) -> str:
    with_year, mode = call.name == "year_week", constant_integer(call.arguments[1])
    if mode is not None:
        return week("{0}", mode & 7, with_year=with_year)
    modes = (f"WHEN {each} THEN {week('{0}', each, with_year=with_year)}" for each in range(8))
    return f"CASE coalesce({{1}}, 0) & 7 {' '.join(modes)} END"


def _into_month(moment: str) -> str:
    return f"(epoch_us({moment}) - epoch_us(date_trunc('month', {moment})))"


def _unix_time(call: Call) -> str:
    elapsed = f"CASE WHEN {_IN_UNIX_TIME} THEN epoch_us({{0}}) WHEN {{1}} IS NOT NULL THEN 0 END"
    if call.type.scale:
        return f"CAST(CAST({elapsed} AS DECIMAL(18, 0)) * 0.000001 AS {{type}})"
    return f"({elapsed} // {SECOND})"


def _scaled(call: Call) -> str:
    """The engine drops a test of a range that it knows to hold."""
    factor = constant_integer(call.arguments[1])
    fits = f"abs(CAST({{0}} AS DOUBLE) * {{1}}) <= {10**18}"
    if factor:
        fits = f"{{0}} BETWEEN -{10**18 // abs(factor)} AND {10**18 // abs(factor)}"
    return f"CASE WHEN {fits} THEN {{0}} * {{1}} END"


def _seconds_as_microseconds(call: Call) -> str:
    seconds, source = clamp("{0}", -(10**12), 10**12), call.arguments[0].type
    if not (source.is_float or source.carried_scale):
        narrow = seconds if source.is_integer else f"CAST({seconds} AS DECIMAL(18, 0))"
        return f"(CAST({narrow} AS BIGINT) * {SECOND})"
    narrow = "CAST(trunc(exact) AS BIGINT) * 1000000 + CAST(exact % 1 * 1000000 AS BIGINT)"
    quick = let("exact", "CAST({0} AS DECIMAL(18, 6))", narrow)
    wide = f"CAST(CAST({seconds} AS DECIMAL(19, 6)) * {SECOND} AS BIGINT)"
    return f"CASE WHEN abs({{0}}) < {10**11} THEN {quick} ELSE {wide} END"


def _shifted(far: int, quick: str, checked: str) -> str:
    """A step of less than 300 years, from a day as far from either end, needs no check."""
    inside = "{0} BETWEEN DATE '0400-01-01' AND DATE '9600-01-01'"
    return f"CASE WHEN {inside} AND {{1}} BETWEEN -{far} AND {far} THEN {quick} {checked} END"


def _add_days(call: Call) -> str:
    days = "CAST({1} AS INTEGER)"
    later = f"{{0}} + {days}" if call.type.kind is Kind.DATE else f"{{0}} + to_days({days})"
    room = f"date_diff('day', {{0}}, {FIRST_DAY}) AND date_diff('day', {{0}}, {LAST_DAY})"
    return _shifted(300 * 365, later, f"WHEN {{1}} BETWEEN {room} THEN {later}")


def _add_months() -> str:
    later = "CAST({0} + to_months(CAST({1} AS INTEGER)) AS {type})"
    room = f"13 - {_MONTH_NUMBER} AND 120000 - {_MONTH_NUMBER}"
    return _shifted(300 * 12, later, f"WHEN {{1}} BETWEEN {room} THEN {later}")


def _add_microseconds() -> str:
    later = "make_timestamp(epoch_us({0}) + {1})"
    room = f"{FIRST_MOMENT} - epoch_us({{0}}) AND {LAST_MOMENT} - epoch_us({{0}})"
    return _shifted(300 * 365 * DAY, later, f"WHEN {{1}} BETWEEN {room} THEN {later}")


_PERIOD_YEAR = FULL_YEAR.replace("{0}", "({0} // 100)")

PRIMITIVES: Lowerings = {
    **dict.fromkeys(("year", "quarter", "month", "day"), _zero_if_zero_date("{name}({0})")),
    **dict.fromkeys(("hour", "minute", "second", "microsecond"), _clock_field),
    "year_month": _zero_if_zero_date("year({0}) * 100 + month({0})"),
    "day_of_week": "(dayofweek({0}) + 1)",
    "weekday": "(isodow({0}) - 1)",
    "week": _week,
    "year_week": _week,
    "clock_digits": _clock_digits,
    "to_days": f"CASE WHEN isfinite({{0}}) THEN {_DAY_NUMBER} END",
    "to_seconds": f"((epoch_us({{0}}) - ({FIRST_MOMENT - 366 * DAY})) // {SECOND})",
    "from_days": f"CASE WHEN {{0}} BETWEEN 366 AND 3652424 THEN {FIRST_DAY} + CAST({{0}} - 366 "
    "AS INTEGER) WHEN {0} NOT BETWEEN 366 AND 3652499 THEN DATE '-infinity' END",
    "make_date": "CASE WHEN {0} BETWEEN 0 AND 9999 AND {1} BETWEEN 1 AND 3652424 THEN "
    + let(
        "made",
        f"make_date({FULL_YEAR}, 1, 1) + CAST({{1}} - 1 AS INTEGER)",
        f"CASE WHEN made <= {LAST_DAY} THEN made END",
    )
    + " END",
    "make_time": f"CASE WHEN {{1}} BETWEEN 0 AND 59 AND {{2}} BETWEEN 0 AND {MINUTE - 1} "
    f"AND {{0}} IS NOT NULL THEN CASE WHEN {{0}} < 0 THEN -1 ELSE 1 END * least({MAX_TIME}, "
    f"abs({clamp('{0}', -839, 839)}) * {HOUR} + {{1}} * {MINUTE} + {{2}}) END",
    "scaled": _scaled,
    "seconds_as_microseconds": _seconds_as_microseconds,
    "whole_quotient": "({0} // {1})",
    "add_months": _add_months(),
    "add_days": _add_days,
    "add_microseconds": _add_microseconds(),
    "time_plus": let("total", "{0} + {1}", clamp("total", -MAX_TIME, MAX_TIME)),
    "days_between": "date_diff('day', {0}, {1})",
    "microseconds_between": "(epoch_us({1}) - epoch_us({0}))",
    "months_between": "(date_diff('month', {0}, {1}) + CASE WHEN {1} >= {0} "
    f"THEN -CAST({_into_month('{1}')} < {_into_month('{0}')} AS BIGINT) "
    f"ELSE CAST({_into_month('{1}')} > {_into_month('{0}')} AS BIGINT) END)",
    "period_as_months": "CASE WHEN {0} <= 0 OR {0} % 100 NOT BETWEEN 1 AND 12 "
    f"THEN {{error}}('portico:{Er.WRONG_ARGUMENTS.number}:Incorrect arguments to ' || {{1}}) "
    f"ELSE {_PERIOD_YEAR} * 12 + {{0}} % 100 - 1 END",
    "months_as_period": "({0} // 12 * 100 + {0} % 12 + 1)",
    "unix_time": _unix_time,
    "in_unix_time": f"(epoch_us({{0}}) BETWEEN {SECOND} AND {LAST_UNIX_TIME})",
    "from_unix_time": f"CASE WHEN {{0}} BETWEEN 0 AND {LAST_UNIX_TIME} "
    "THEN make_timestamp({0}) END",
    "format_partial_date": f"CASE WHEN contains({{0}}, '0') THEN {rarely(IN_PYTHON)} END",
    "past_year_zero_leap": "CASE WHEN {0} < DATE '0000-03-01' "
    "THEN CAST({0} + INTERVAL 1 DAY AS {type}) ELSE {0} END",
    "convert_zone": "make_timestamp({py}convert_zone(epoch_us({0}), {1}, {2}))",
    **in_python("read_interval", "clock"),
}

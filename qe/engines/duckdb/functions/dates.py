"""Dates and times. The zero date is minus infinity, of which DuckDB's parts are NULL."""

from __future__ import annotations

from analysis.base.errors import Er
from analysis.bound.expressions import Call
from analysis.functions.arguments import constant, constant_integer
from analysis.functions.dates.operands import DAY, HOUR, MINUTE
from analysis.values.temporal import MAX_TIME, SECOND
from qe.engines.duckdb.templates import clamp, in_python, let
from qe.engines.scalar import Lowering

_FIRST_DAY, _LAST_DAY = "DATE '0001-01-01'", "DATE '9999-12-31'"
_FIRST_MOMENT, _LAST_MOMENT = -62_135_596_800 * SECOND, 253_402_300_800 * SECOND - 1
_LAST_UNIX_TIME = 32_536_771_200 * SECOND - 1
_DAY_NUMBER = f"(CAST({{0}} AS DATE) - {_FIRST_DAY} + 366)"
_MONTH_NUMBER = "(year({0}) * 12 + month({0}))"
# Of a TIME: how much one of each field is, and how many the next larger field holds.
_CLOCK = {"MINUTE": (MINUTE, 60), "SECOND": (SECOND, 60), "MICROSECOND": (1, SECOND)}


def _zero_if_zero_date(part: str) -> Lowering:
    def lowering(call: Call) -> str:
        zero = "CASE WHEN {0} IS NOT NULL THEN 0 END" if call.arguments[0].type.nullable else "0"
        return f"coalesce({part}, {zero})"

    return lowering


def clock_field(name: str, time: str = "{0}") -> str:
    if name == "HOUR":
        return f"(abs({time}) // {HOUR})"
    size, count = _CLOCK[name]
    return f"(abs({time}) // {size} % {count})"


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
    elapsed = (
        f"CASE WHEN epoch_us({{0}}) BETWEEN {SECOND} AND {_LAST_UNIX_TIME} THEN epoch_us({{0}}) "
        "WHEN {1} IS NOT NULL THEN 0 END"
    )
    if call.type.scale:
        return f"CAST(CAST({elapsed} AS DECIMAL(19, 0)) * 0.000001 AS {{type}})"
    return f"({elapsed} // {SECOND})"


def _seconds_as_microseconds(call: Call) -> str:
    seconds, source = clamp("{0}", -(10**12), 10**12), call.arguments[0].type
    exact = "BIGINT" if source.is_integer else "DECIMAL(19, 6)"
    return f"CAST(CAST({seconds} AS {exact}) * {SECOND} AS BIGINT)"


_FULL_YEAR = "CAST(CASE WHEN {0} < 70 THEN 2000 WHEN {0} < 100 THEN 1900 ELSE 0 END + {0} AS INT)"
_PERIOD_YEAR = _FULL_YEAR.replace("{0}", "({0} // 100)")

PRIMITIVES: dict[str, Lowering] = {
    **{part: _zero_if_zero_date(part + "({0})") for part in ("year", "quarter", "month", "day")},
    **{name.lower(): clock_field(name) for name in ("HOUR", *_CLOCK)},
    "year_month": _zero_if_zero_date("year({0}) * 100 + month({0})"),
    "day_of_year": "dayofyear({0})",
    "day_of_week": "(dayofweek({0}) + 1)",
    "weekday": "(isodow({0}) - 1)",
    "week": _week,
    "year_week": _week,
    "clock_digits": _clock_digits,
    "last_day": "last_day({0})",
    "to_days": f"CASE WHEN isfinite({{0}}) THEN {_DAY_NUMBER} END",
    "to_seconds": f"((epoch_us({{0}}) - ({_FIRST_MOMENT - 366 * DAY})) // {SECOND})",
    "from_days": f"CASE WHEN {{0}} BETWEEN 366 AND 3652424 THEN {_FIRST_DAY} + CAST({{0}} - 366 "
    "AS INTEGER) WHEN {0} NOT BETWEEN 366 AND 3652499 THEN DATE '-infinity' END",
    "make_date": "CASE WHEN {0} BETWEEN 0 AND 9999 AND {1} BETWEEN 1 AND 3652424 THEN "
    + let(
        "made",
        f"make_date({_FULL_YEAR}, 1, 1) + CAST({{1}} - 1 AS INTEGER)",
        f"CASE WHEN made <= {_LAST_DAY} THEN made END",
    )
    + " END",
    "make_time": f"CASE WHEN {{1}} BETWEEN 0 AND 59 AND {{2}} BETWEEN 0 AND {MINUTE - 1} "
    f"AND {{0}} IS NOT NULL THEN CASE WHEN {{0}} < 0 THEN -1 ELSE 1 END * least({MAX_TIME}, "
    f"abs({clamp('{0}', -839, 839)}) * {HOUR} + {{1}} * {MINUTE} + {{2}}) END",
    "scaled": f"CASE WHEN abs(CAST({{0}} AS DOUBLE) * {{1}}) <= {10**18} THEN {{0}} * {{1}} END",
    "seconds_as_microseconds": _seconds_as_microseconds,
    "whole_quotient": "({0} // {1})",
    "add_months": f"CASE WHEN {{1}} BETWEEN 13 - {_MONTH_NUMBER} AND 120000 - {_MONTH_NUMBER} "
    "THEN CAST({0} + to_months(CAST({1} AS INTEGER)) AS {type}) END",
    "add_days": f"CASE WHEN {{1}} BETWEEN date_diff('day', {{0}}, {_FIRST_DAY}) "
    f"AND date_diff('day', {{0}}, {_LAST_DAY}) "
    "THEN CAST({0} + to_days(CAST({1} AS INTEGER)) AS {type}) END",
    "add_microseconds": f"CASE WHEN {{1}} BETWEEN {_FIRST_MOMENT} - epoch_us({{0}}) "
    f"AND {_LAST_MOMENT} - epoch_us({{0}}) THEN make_timestamp(epoch_us({{0}}) + {{1}}) END",
    "time_plus": let("total", "{0} + {1}", clamp("total", -MAX_TIME, MAX_TIME)),
    "time_plus_or_null": f"CASE WHEN abs({{0}} + {{1}}) <= {MAX_TIME} THEN {{0}} + {{1}} END",
    "days_between": "date_diff('day', {0}, {1})",
    "microseconds_between": "(epoch_us({1}) - epoch_us({0}))",
    "months_between": "(date_diff('month', {0}, {1}) + CASE WHEN {1} >= {0} "
    f"THEN -CAST({_into_month('{1}')} < {_into_month('{0}')} AS BIGINT) "
    f"ELSE CAST({_into_month('{1}')} > {_into_month('{0}')} AS BIGINT) END)",
    "period_as_months": "CASE WHEN {0} <= 0 OR {0} % 100 NOT BETWEEN 1 AND 12 "
    f"THEN error('portico:{Er.WRONG_ARGUMENTS.number}:Incorrect arguments to ' || {{1}}) "
    f"ELSE {_PERIOD_YEAR} * 12 + {{0}} % 100 - 1 END",
    "months_as_period": "({0} // 12 * 100 + {0} % 12 + 1)",
    "without_zero_fraction": "replace({0}, '.000000', '')",
    "unix_time": _unix_time,
    "in_unix_time": f"(epoch_us({{0}}) BETWEEN {SECOND} AND {_LAST_UNIX_TIME})",
    "from_unix_time": f"CASE WHEN {{0}} BETWEEN 0 AND {_LAST_UNIX_TIME} "
    "THEN make_timestamp({0}) END",
    "convert_zone": "make_timestamp(py_convert_zone(epoch_us({0}), {1}, {2}))",
    **in_python("read_interval", "clock"),
}

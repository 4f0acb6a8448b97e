"""Doris's FROM ... TO ... INTERVAL, which stands for a run of range partitions."""

from __future__ import annotations

import calendar
import datetime as dt
from collections.abc import Iterator

from analysis.base.types import Kind, SqlType
from analysis.binder.constants import canonical, given_value
from analysis.ddl.doris import invalid
from analysis.ddl.partitions.points import moment_of
from analysis.ddl.partitions.syntax import PartitionDef, SeriesDef
from analysis.syntax.nodes import Literal, LiteralKind

_MONTHS = {"YEAR": 12, "QUARTER": 3, "MONTH": 1}
NAME_FORMATS = {
    "YEAR": "%Y",
    "MONTH": "%Y%m",
    "WEEK": "%G_%V",
    "DAY": "%Y%m%d",
    "HOUR": "%Y%m%d%H",
}


def later(moment: dt.datetime, count: int, unit: str) -> dt.datetime:
    if unit not in _MONTHS:
        return moment + dt.timedelta(**{f"{unit.lower()}s": count})
    year, month = divmod(moment.year * 12 + moment.month - 1 + count * _MONTHS[unit], 12)
    return moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))


def expand(series: SeriesDef, type: SqlType) -> Iterator[PartitionDef]:
    """Lazy, so that the caller can stop at its limit."""
    start, end = given_value(series.start[0]), given_value(series.end[0])
    if start is None or end is None or series.step == 0:
        raise invalid("FROM ... TO needs two values and an INTERVAL greater than 0")
    if type.is_integer and series.unit is None:
        first, last = int(canonical(start, type)), int(canonical(end, type))
        for low in range(first, last, series.step):
            high = min(low + series.step, last)
            yield range_between(f"p_{low}_{high}", low, high)
    elif type.is_temporal and series.unit and (series.unit, type.kind) != ("HOUR", Kind.DATE):
        yield from _periods(moment_of(start), moment_of(end), series.step, series.unit)
    else:
        raise invalid("The unit of INTERVAL does not suit the type of the partition column")


def _periods(start: dt.datetime, end: dt.datetime, step: int, unit: str) -> Iterator[PartitionDef]:
    low, count = start, 0
    while low < end:
        count += step
        high = min(later(start, count, unit), end)
        yield range_between(f"p_{low:{NAME_FORMATS[unit]}}", low, high)
        low = high


def range_between(name: str, low: object, high: object) -> PartitionDef:
    lower, upper = (Literal(LiteralKind.STRING, str(bound)) for bound in (low, high))
    return PartitionDef(name, (lower,), (upper,))

"""Doris's dynamic partitions: a window of ranges that moves with the clock."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

from analysis.analyzer import Analyzer
from analysis.base.errors import unsupported
from analysis.base.types import Kind
from analysis.binder.partitions import key_types
from analysis.catalog.keys import find_partition, partitioning_of
from analysis.catalog.schema import Partition, Table
from analysis.ddl.doris import invalid
from analysis.ddl.partitions.definition import add_partitions
from analysis.ddl.partitions.points import moment_of
from analysis.ddl.partitions.series import NAME_FORMATS, later, range_between
from analysis.ddl.partitions.syntax import PartitionDef
from analysis.values.temporal import midnight
from analysis.values.zones import UTC, time_zone

_PREFIX = "dynamic_partition."
_FOREVER = -(2**31)  # Doris's default start
_MOST_PERIODS = 500  # Doris's max_dynamic_partition_num
_NUMBERS = {  # the default, the least and the most
    "start": (_FOREVER, _FOREVER, 0),
    "end": (None, 0, _MOST_PERIODS),
    "history_partition_num": (-1, -1, -_FOREVER),
    "start_day_of_week": (1, 1, 7),
    "start_day_of_month": (1, 1, 28),
}
_KNOWN = {
    *_NUMBERS,
    *("enable", "time_unit", "prefix", "time_zone", "create_history_partition"),
    # These say where Doris puts a partition, and so are only recorded.
    *("buckets", "replication_num", "replication_allocation", "hot_partition_num"),
    *("storage_medium", "storage_policy"),
}


@dataclass(frozen=True, slots=True)
class Window:
    """Its periods are counted from the present one, which is 0."""

    table: Table
    unit: str
    prefix: str
    origin: dt.datetime  # where the present period begins
    made: range
    oldest_kept: int

    def missing(self) -> Iterator[PartitionDef]:
        """A period that meets a partition, or whose name is taken, is passed over."""
        partitioning = partitioning_of(self.table)
        spans = [_span(partition) for partition in partitioning.partitions]
        for period in self.made:
            low, high = self._beginning(period), self._beginning(period + 1)
            name = f"{self.prefix}{low:{NAME_FORMATS[self.unit]}}"
            meets = any(start < high and low < end for start, end in spans)
            if not meets and not find_partition(partitioning, name):
                yield range_between(name, low, high)

    def expired(self) -> list[Partition]:
        horizon = self._beginning(self.oldest_kept)
        return [p for p in partitioning_of(self.table).partitions if _span(p)[1] <= horizon]

    def _beginning(self, period: int) -> dt.datetime:
        try:
            return later(self.origin, period, self.unit)
        except (ValueError, OverflowError):  # before the year 1
            return dt.datetime.min


def with_dynamic_partitions(analyzer: Analyzer, table: Table) -> Table:
    window = window_of(table, analyzer.environment.facts().now)
    return add_partitions(analyzer, table, tuple(window.missing())) if window else table


def window_of(table: Table, now: dt.datetime) -> Window | None:
    """None unless the table's properties ask for one."""
    given = {k.removeprefix(_PREFIX): v for k, v in table.properties if k.startswith(_PREFIX)}
    if not given or not _is_on(given, "enable", "true"):
        return None
    for name, value in given.items():
        if name not in _KNOWN and (name, value) != ("reserved_history_periods", "NULL"):
            raise unsupported(f"the table property {_PREFIX}{name}")
    unit = _required(given, "time_unit").upper()
    _check_partitioning(table, unit)
    local = now.astimezone(time_zone(given.get("time_zone", UTC))).replace(tzinfo=None)
    start, history = _number(given, "start"), _number(given, "history_partition_num")
    first = start if history < 0 else max(start, -history)
    backfills = _is_on(given, "create_history_partition", "false")
    made = range(first if backfills else 0, _number(given, "end") + 1)
    if len(made) > _MOST_PERIODS:
        raise invalid(f"Too many dynamic partitions (max = {_MOST_PERIODS}); narrow start and end")
    return Window(table, unit, _required(given, "prefix"), _origin(local, unit, given), made, start)


def _check_partitioning(table: Table, unit: str) -> None:
    partitioning = table.partitioning
    if partitioning is None or partitioning.method != "RANGE" or len(partitioning.expressions) > 1:
        raise invalid("Dynamic partitions need PARTITION BY RANGE of one column")
    [type] = key_types(table, partitioning)
    if partitioning.automatic or not type.is_temporal:
        raise unsupported("dynamic partitions with AUTO PARTITION, or on a column that is no date")
    if unit not in NAME_FORMATS or (unit, type.kind) == ("HOUR", Kind.DATE):
        raise invalid(f"The time_unit '{unit}' does not suit the partition column")


def _origin(now: dt.datetime, unit: str, given: dict[str, str]) -> dt.datetime:
    today = midnight(now.date())
    match unit:
        case "HOUR":
            return today.replace(hour=now.hour)
        case "WEEK":
            days = (today.isoweekday() - _number(given, "start_day_of_week")) % 7
            return later(today, -days, "DAY")
        case "MONTH":
            origin = today.replace(day=_number(given, "start_day_of_month"))
            return origin if origin <= today else later(origin, -1, unit)
        case "YEAR":
            return today.replace(month=1, day=1)
    return today


def _span(partition: Partition) -> tuple[dt.datetime, dt.datetime]:
    [lower], [upper] = partition.lower or [None], partition.upper or [None]
    return (
        moment_of(lower) if lower else dt.datetime.min,
        moment_of(upper) if upper else dt.datetime.max,
    )


def _required(given: dict[str, str], name: str) -> str:
    if not given.get(name):
        raise invalid(f"Dynamic partitions need the property {_PREFIX}{name}")
    return given[name]


def _is_on(given: dict[str, str], name: str, default: str) -> bool:
    if (value := given.get(name, default).lower()) not in ("true", "false"):
        raise invalid(f"The property {_PREFIX}{name} must be true or false")
    return value == "true"


def _number(given: dict[str, str], name: str) -> int:
    default, least, most = _NUMBERS[name]
    if name not in given and default is not None:
        return default
    text = _required(given, name)
    if not (text.removeprefix("-").isdecimal() and least <= float(text) <= most):
        raise invalid(f"The property {_PREFIX}{name} must be a number from {least} to {most}")
    return int(text)

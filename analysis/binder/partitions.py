"""Which partition a row is in, as expressions over its values.

An AUTO table's partitions are those that its rows fall in, so a write never changes the catalog.
"""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError, unsupported
from analysis.base.tree import Node, rewrite
from analysis.base.types import Kind, SqlType
from analysis.binder.constants import literal_for
from analysis.binder.expressions import bind_condition, bind_expression
from analysis.binder.scope import row_scope
from analysis.bound import expressions as bound
from analysis.catalog.keys import HASHED, find_partition, key_column, partitioning_of
from analysis.catalog.schema import Partition, Partitioning, Point, Table
from analysis.syntax.nodes import (
    Binary,
    Call,
    Case,
    ColumnName,
    Expr,
    InList,
    Is,
    Literal,
    LiteralKind,
    Logical,
)
from analysis.syntax.parser import parse_expression
from analysis.syntax.printer import to_sql

_CLAUSE = "partition function"
_TRUE, _FALSE = Literal(LiteralKind.BOOLEAN, "1"), Literal(LiteralKind.BOOLEAN, "0")
_AUTOMATIC_NAMES = {"RANGE": re.compile(r"p(\d{14}|X)"), "LIST": re.compile(r"p.*[\dX]", re.DOTALL)}
_FIRST_DAYS: dict[str, Callable[[int], dt.date]] = {
    "YEAR": lambda year: dt.date(year, 1, 1),
    "TO_DAYS": lambda days: dt.date.fromordinal(days - 365),
}


def restriction(
    analyzer: Analyzer, table: Table, names: Sequence[str], columns: Sequence[bound.Column]
) -> bound.Expr:
    """True of the rows of the named partitions, in a scan that has these columns."""
    scope = row_scope(analyzer, table, scanned_row(table, columns), _CLAUSE)
    rules = _Rules(table)
    return bind_condition(_joined("AND", (rules.named(names), *rules.dates_of(names))), scope)


def scanned_row(table: Table, columns: Sequence[bound.Column]) -> dict[str, bound.Expr]:
    pairs = zip(table.columns, columns, strict=True)
    return {stored.name: bound.reference(column) for stored, column in pairs}


def key_types(table: Table, partitioning: Partitioning) -> list[SqlType]:
    """Anything but a column is one of MySQL's integer functions."""
    return [
        key_column(table, key.name).type if isinstance(key, ColumnName) else SqlType(Kind.LARGEINT)
        for key in map(parse_expression, partitioning.expressions)
    ]


def keys_of(analyzer: Analyzer, table: Table, values: Mapping[str, bound.Expr]) -> list[bound.Expr]:
    scope = row_scope(analyzer, table, values, _CLAUSE)
    return [bind_expression(_key(sql), scope) for sql in partitioning_of(table).expressions]


def fits(
    analyzer: Analyzer,
    table: Table,
    values: Mapping[str, bound.Expr],
    names: Sequence[str] | None = None,
) -> bound.Expr | None:
    """Whether a row belongs to a named partition or, without names, to any. Never NULL.

    None if every row does.
    """
    if not names and table.partitioning is None:
        return None
    rules = _Rules(table)
    condition = rules.named(names) if names else rules.anywhere()
    if condition == _TRUE:
        return None
    return bind_condition(Is(condition, "TRUE"), row_scope(analyzer, table, values, _CLAUSE))


def partition_of(analyzer: Analyzer, table: Table, values: Mapping[str, bound.Expr]) -> bound.Expr:
    """The name of a row's partition, or NULL."""
    return bind_expression(_Rules(table).name(), row_scope(analyzer, table, values, _CLAUSE))


def is_automatic_name(partitioning: Partitioning, name: str) -> bool:
    return partitioning.automatic and bool(_AUTOMATIC_NAMES[partitioning.method].fullmatch(name))


def _key(sql: str) -> Expr:
    """A stored TIMESTAMP is in UTC, whatever the connection's time zone."""

    def in_utc(node: Node) -> Node | None:
        match node:
            case Call("UNIX_TIMESTAMP", (moment,)):
                return parse_expression(f"TIMESTAMPDIFF(SECOND, '1970-01-01', {to_sql(moment)})")
        return None

    return rewrite(parse_expression(sql), in_utc)


def _joined(operator: str, operands: Iterable[Expr]) -> Expr:
    neutral, decisive = (_TRUE, _FALSE) if operator == "AND" else (_FALSE, _TRUE)
    kept = tuple(operand for operand in operands if operand != neutral)
    if decisive in kept:
        return decisive
    return Logical(operator, kept) if len(kept) > 1 else next(iter(kept), neutral)


def _text(text: str) -> Literal:
    return Literal(LiteralKind.STRING, text)


def _adjoined(ranges: Iterable[Partition]) -> list[Partition]:
    """A thousand ranges that touch make one comparison."""
    merged: list[Partition] = []
    for partition in ranges:
        if merged and merged[-1].upper == partition.lower:
            merged[-1] = replace(merged[-1], upper=partition.upper)
        else:
            merged.append(partition)
    return merged


class _Rules:
    """A table's partitioning as syntax trees. NULL sorts below every value."""

    def __init__(self, table: Table) -> None:
        if table.partitioning is None:
            message = "PARTITION () clause on non partitioned table"
            raise SqlError(Er.PARTITION_CLAUSE_ON_NONPARTITIONED, message)
        self._table = table
        self._partitioning = table.partitioning
        self._keys = [_key(sql) for sql in table.partitioning.expressions]
        self._types = key_types(table, table.partitioning)

    def anywhere(self) -> Expr:
        if self._partitioning.automatic or self._partitioning.method in HASHED:
            return _TRUE
        return self._within(self._partitioning.partitions)

    def named(self, names: Sequence[str]) -> Expr:
        wanted = {name.lower() for name in names}
        declared = [p for p in self._partitioning.partitions if p.name.lower() in wanted]
        others = [name for name in names if not find_partition(self._partitioning, name)]
        for name in others:
            if not is_automatic_name(self._partitioning, name):
                message = f"Unknown partition '{name}' in table '{self._table.name}'"
                raise SqlError(Er.UNKNOWN_PARTITION, message)
        automatic = InList(self.name(), tuple(map(_text, others))) if others else _FALSE
        return _joined("OR", (self._within(declared), automatic))

    def dates_of(self, names: Sequence[str]) -> Iterator[Expr]:
        """What follows for the date column of ranges of years or days. An engine skips rows by a
        column's bounds, and not by those of a function of it."""
        key, partitioning = self._keys[0], self._partitioning
        if partitioning.method != "RANGE" or partitioning.automatic or not isinstance(key, Call):
            return
        if key.name not in _FIRST_DAYS or not isinstance(column := key.arguments[0], ColumnName):
            return
        wanted = {name.lower() for name in names}
        ranges = [each for each in partitioning.partitions if each.name.lower() in wanted]
        for operator, point in ((">=", ranges[0].lower), ("<", ranges[-1].upper)):
            with suppress(ValueError, OverflowError):  # a number that no date has
                if point and point[0] is not None:
                    day = _FIRST_DAYS[key.name](int(point[0]))
                    within = Binary(operator, column, _text(day.isoformat()))
                    yield _joined("OR", (within, Is(column, "NULL")))

    def name(self) -> Expr:
        branches = tuple((self._within([p]), _text(p.name)) for p in self._partitioning.partitions)
        otherwise = self._automatic_name()
        return Case(None, branches, otherwise) if branches else otherwise

    def _automatic_name(self) -> Expr:
        partitioning = self._partitioning
        if not partitioning.automatic:
            return parse_expression("CAST(NULL AS CHAR)")
        if partitioning.unit:
            form = f"DATE_FORMAT(DATE_TRUNC({{0}}, '{partitioning.unit.lower()}'), '%Y%m%d%H%i%s')"
        else:
            form = "CONCAT({0}, CHAR_LENGTH({0}))"
        parts = (f"IFNULL({form.format(key)}, 'X')" for key in partitioning.expressions)
        return parse_expression(f"CONCAT('p', {', '.join(parts)})")

    def _within(self, partitions: Sequence[Partition]) -> Expr:
        if self._partitioning.method == "LIST":
            return self._among([point for partition in partitions for point in partition.values])
        if self._partitioning.method in HASHED:
            return self._hashed_to(partitions)
        return _joined(
            "OR",
            (
                _joined("AND", (self._at_least(each.lower), self._below(each.upper)))
                for each in _adjoined(partitions)
            ),
        )

    def _compare(self, operator: str, position: int, value: str | None) -> Expr:
        if value is None:
            return Is(self._keys[position], "NULL")
        return Binary(operator, self._keys[position], literal_for(value, self._types[position]))

    def _at_least(self, point: Point | None, position: int = 0) -> Expr:
        if point is not None and position == len(point):  # at MAXVALUE
            return _FALSE
        if point is None or (value := point[position]) is None:
            return _TRUE
        if position == len(self._keys) - 1:
            return self._compare(">=", position, value)
        tie = (self._compare("=", position, value), self._at_least(point, position + 1))
        return _joined("OR", (self._compare(">", position, value), _joined("AND", tie)))

    def _below(self, point: Point, position: int = 0) -> Expr:
        if position == len(point):
            return _TRUE if position < len(self._keys) else _FALSE
        if (value := point[position]) is None:
            return _FALSE
        tie = (self._compare("=", position, value), self._below(point, position + 1))
        lower = (self._compare("<", position, value), Is(self._keys[position], "NULL"))
        return _joined("OR", (*lower, _joined("AND", tie)))

    def _among(self, points: Sequence[Point]) -> Expr:
        if len(self._keys) > 1:
            rows = ((self._compare("=", *pair) for pair in enumerate(point)) for point in points)
            return _joined("OR", (_joined("AND", row) for row in rows))
        [key], [type] = self._keys, self._types
        values = tuple(literal_for(value, type) for [value] in points if value is not None)
        null = Is(key, "NULL") if (None,) in points else _FALSE
        return _joined("OR", (InList(key, values) if values else _FALSE, null))

    def _hashed_to(self, partitions: Sequence[Partition]) -> Expr:
        partitioning = self._partitioning
        if partitioning.method == "KEY" or partitioning.linear:
            raise unsupported("choosing a partition of a table partitioned by KEY or LINEAR HASH")
        count = len(partitioning.partitions)
        numbers = ", ".join(str(partitioning.partitions.index(each)) for each in partitions)
        # MySQL hashes NULL as the lowest BIGINT.
        bucket = f"IFNULL(ABS(({to_sql(self._keys[0])}) % {count}), {2**63 % count})"
        return parse_expression(f"{bucket} IN ({numbers})")
